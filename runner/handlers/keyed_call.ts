import type { Commit, PieceEvent } from "../../protocol/document/commit.ts";
import {
  digestOf,
  digestOfKey,
  type FirstAnswer,
  type KeyedRequest,
} from "../../protocol/document/idempotency.ts";
import { ConflictError, ConnectionError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { RunResult } from "../../protocol/transaction/run.ts";
import { type ServerCall, serverCall } from "../../protocol/wire/server_calls.ts";
import { isToken } from "../../protocol/wire/wire_values.ts";

interface Storage {
  commit(space: DID, commit: Commit): Promise<unknown>;
  callServer(space: DID, call: ServerCall): Promise<unknown>;
}

/** The error of a call whose earlier run set out to write to a space that this run does not write to. */
export function ranDifferently(): ConnectionError {
  return new ConnectionError("An earlier run of the event may have written to another space", {
    code: "gone",
  });
}

function ignoreRepeat(error: unknown): void {
  if (!(error instanceof ConflictError && error.code === "repeated")) throw error;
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
  lookUpFor({ space, before }: { space: DID; before?: unknown }): Promise<void> | undefined {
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

  /**
   * Whether no call with the key has been applied. Ask after the run whose step is to be taken: that run
   * may have seen what such a call wrote, and so want a step that the call did not take.
   */
  async isUnapplied(): Promise<boolean> {
    await this.#lookUp();
    return !this.first;
  }

  /** Has `send` make a change to another space's list, unless a call with the key has made it. */
  async changeAccess(commit: Commit, send: (commit: Commit) => Promise<unknown>): Promise<void> {
    if (!await this.isUnapplied()) return;
    // A grant's end is left out, since each run may work out another.
    const idempotency = this.#keyOfStep(commit.access!.map((change) => change.slice(0, 2)));
    await send({ ...commit, idempotency }).catch(ignoreRepeat);
  }

  /**
   * The seed of ids that all calls with the key share: the first that any of them proposed. With it, they
   * give a new space the same name also if that holds a new id.
   */
  async sharedSeed(proposal: string): Promise<string> {
    const step = this.#keyOfStep("seed");
    const idempotency = { ...step, result: proposal };
    await this.#storage.commit(this.#space, { writes: [], idempotency }).catch(ignoreRepeat);
    const recorded = (await this.#firstAnswer(this.#space, step))?.result;
    // A modified client can put anything on record under its own principal's keys.
    return isToken(recorded) ? recorded : proposal;
  }

  /** A step that is taken ahead of the call's commit has a record of its own. */
  #keyOfStep(step: unknown): KeyedRequest {
    return { ...this.#keyed, key: digestOf([this.#keyed, step]) };
  }

  #firstAnswer(space: DID, keyed: KeyedRequest): Promise<FirstAnswer | undefined> {
    const call = serverCall("firstAnswer", keyed);
    return this.#storage.callServer(space, call) as Promise<FirstAnswer | undefined>;
  }

  async #lookUp(): Promise<void> {
    const here = await this.#firstAnswer(this.#space, this.#keyed);
    this.intended = here?.elsewhere;
    const first = this.intended ? await this.#firstAnswer(this.intended, this.#keyed) : here;
    this.first = first && { result: first.result };
    this.#state = "looked up";
  }
}
