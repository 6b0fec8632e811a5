import type { CommitHook } from "../../commit/commit_hook.ts";
import { Chore } from "../../rounds/chore.ts";
import type { Context, Lane } from "../../rounds/context.ts";
import type { Retention } from "../../sessions/retention.ts";
import { compact } from "./compact.ts";

/**
 * A pass reads the whole log, so it waits until the log has grown by this many times what the last one
 * kept, and by `LEAST_GROWTH` entries more. Each entry then pays for a fixed share of a pass.
 */
const GROWTH = 3;
const LEAST_GROWTH = 20_000;
/** The fewest of this server's entries between two looks at the log's size. */
const LOOK_EVERY = 4_096;
/** A tombstone may outstay its retention by this share, so that passes are rare in a quiet store. */
const SLACK = 1 / 8;

/** Decides when the change log is compacted. Of the servers that share a store, one does that. */
export class Compactor implements Lane {
  readonly hook: CommitHook = {
    written: ({ changeLog }) => void (this.#untilLook -= changeLog?.length ?? 0),
  };
  readonly #context: Context;
  readonly #retention: Retention;
  readonly #chore: Chore;
  /** How many more entries this server appends before it looks. It also looks once a retention period. */
  #untilLook = LOOK_EVERY;
  #lookedIn: number;

  constructor(context: Context, retention: Retention) {
    this.#context = context;
    this.#retention = retention;
    this.#lookedIn = retention.current;
    this.#chore = new Chore(context, () => this.#compactIfDue());
  }

  get hasWork(): boolean {
    return this.#shouldLook || this.#chore.hasWork;
  }

  async run(): Promise<void> {
    if (this.#shouldLook) {
      [this.#untilLook, this.#lookedIn] = [LOOK_EVERY, this.#retention.current];
      this.#chore.start();
    }
    if (this.#chore.hasWork) await this.#chore.run();
  }

  stop(): void {
    this.#chore.stop();
  }

  get #shouldLook(): boolean {
    return this.#untilLook <= 0 || this.#lookedIn !== this.#retention.current;
  }

  async *#compactIfDue(): AsyncGenerator<void, void> {
    const { store, settings, ownership, audience } = this.#context;
    if (!ownership.owns(audience)) return;
    const { kept, grown, oldest = 0 } = await store.readCompaction();
    const period = this.#retention.current;
    const retained = this.#retention.periodsIn(settings.timing.tombstones);
    const room = GROWTH * kept + LEAST_GROWTH - grown;
    if (room > 0 && period - oldest <= retained * (1 + SLACK)) {
      // Other servers append too, so it does not wait until it has filled the room itself.
      this.#untilLook = Math.max(LOOK_EVERY, room / 8);
      return;
    }
    const { tombstonesPerTree } = settings.limits;
    for await (const _ of compact(store, { period, retained, tombstonesPerTree })) {
      yield;
      if (!ownership.owns(audience)) return;
    }
  }
}
