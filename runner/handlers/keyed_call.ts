import type { Commit, PieceEvent } from "../../protocol/document/commit.ts";
import {
  digestOf,
  digestOfKey,
  type FirstAnswer,
  type KeyedRequest,
} from "../../protocol/document/idempotency.ts";
import { ConnectionError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { RunResult } from "../../protocol/transaction/run.ts";
import { type ServerCall, serverCall } from "../../protocol/wire/server_calls.ts";
import type { FinishedRun } from "./pending_event.ts";

interface Storage {
  callServer(space: DID, call: ServerCall): Promise<unknown>;
}

/** The error of a call whose earlier run set out to write to a space that this run does not write to. */
export function ranDifferently(): ConnectionError {
  return new ConnectionError("An earlier run of the event may have written to another space", {
    code: "gone",
  });
}

/**
 * A handler's call that has an idempotency key, wherever it runs. Its commit carries the key, and conflicts
 * if that is on record. So the record is looked up only after a conflict, or ahead of an effect in another space.
 */
export class KeyedCall {
  /** Set once the call is known to be a repeat. */
  first: { readonly result?: Json } | undefined;
  /** The space to which an earlier call with the key set out to write. Its write may still arrive. */
  intended: DID | undefined;
  readonly #storage: Storage;
  readonly #space: DID;
  readonly #keyed: KeyedRequest;
  #state: "new" | "looked up" | "sent" = "new";

  private constructor(storage: Storage, space: DID, keyed: KeyedRequest) {
    this.#storage = storage;
    this.#space = space;
    this.#keyed = keyed;
  }

  /** Returns `undefined` unless the first of `calls` has a key. */
  static of(storage: Storage, space: DID, calls: PieceEvent["calls"]): KeyedCall | undefined {
    const { idempotency } = calls[0]?.[1] ?? {};
    if (!idempotency) return undefined;
    const request = idempotency.request ??
      digestOf(calls.map(([piece, action]) => [piece, { ...action, idempotency: undefined }]));
    return new KeyedCall(storage, space, { key: digestOfKey(space, idempotency.key), request });
  }

  /** What to wait for, if the key must be looked up before a run may have its effects. */
  lookUpFor({ space, before }: FinishedRun<unknown>): Promise<void> | undefined {
    const staysHere = space === this.#space && !before;
    if (this.#state === "looked up" || (this.#state === "new" && staysHere)) return undefined;
    return this.#lookUp();
  }

  /** The commit of a run that ended with `result`, with the key. */
  commit(commit: Commit, result: RunResult<unknown>): Commit {
    this.#state = "sent";
    const outcome = "value" in result ? { result: result.value as Json } : { hasFailed: true };
    return { ...commit, idempotency: { ...this.#keyed, ...outcome } };
  }

  /** A commit in the call's own space, with the record that leads a repeat to `elsewhere`. */
  intent(commit: Commit, elsewhere: DID): Commit {
    this.#state = "sent";
    return { ...commit, idempotency: { ...this.#keyed, elsewhere } };
  }

  async #lookUp(): Promise<void> {
    const ask = (space: DID) =>
      this.#storage.callServer(space, serverCall("firstAnswer", this.#keyed)) as Promise<
        FirstAnswer | undefined
      >;
    const here = await ask(this.#space);
    this.intended = here?.elsewhere;
    const first = this.intended ? await ask(this.intended) : here;
    this.first = first && { result: first.result };
    this.#state = "looked up";
  }
}
