import type { DID } from "../protocol/identity/did.ts";
import type { Position } from "../protocol/optimistic/position.ts";
import type { RunMemory } from "../protocol/transaction/run.ts";
import type { FinishedRun } from "../runner/handlers/pending_event.ts";
import type { StorageManager } from "../storage/replica/storage_manager.ts";
import type { Redelivery } from "../storage/replica/write_keeper.ts";

/** A handler by its name, or the event that a listener was given. */
export type Called = Pick<Redelivery, "call" | "unrun">;

/** Follows the runs of a handler or a listener, to say how another tab could deliver it. */
export class KeptCall {
  readonly #storage: StorageManager;
  readonly #position: Position;
  /** The space whose stamp it has. */
  #space: DID | undefined;
  readonly #called: Called;
  #redelivery: Redelivery;

  constructor(storage: StorageManager, position: Position, called: Called) {
    this.#storage = storage;
    this.#position = position;
    this.#redelivery = this.#called = called;
  }

  /** Has it kept as a write to `space`, unless it has a space already. */
  begin(space: DID): void {
    if (this.#space) return;
    this.#space = space;
    if (this.#storage.authorizationError(space)) return;
    this.#storage.keeper!.begin(space, this.#position, () => this.#redelivery);
  }

  readonly ran = (
    { result, space, commit, before }: FinishedRun<unknown>,
    memory: RunMemory,
  ): void => {
    this.begin(space);
    const { call, unrun } = this.#called;
    const isShown = space === this.#space && ("value" in result || !!commit.event);
    // A listener has no name to be called by, so its last run stands for it, as a transaction's does.
    const seen = call || !isShown
      ? undefined
      : before
      ? "outdated"
      : this.#storage.open(space).valuesBefore(this.#position, commit.reads);
    this.#redelivery = {
      call: call && { ...call, ...memory },
      commit: isShown ? commit : undefined,
      seen,
      unrun: isShown ? undefined : unrun,
    };
    this.#storage.keeper!.changed(this.#position);
  };
}
