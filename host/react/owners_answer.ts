import { type Access, type AccessList, resolveAccess } from "../../protocol/access/access_list.ts";
import { Listeners, type Stop } from "../../protocol/async/listeners.ts";
import { type DID, parseDID } from "../../protocol/identity/did.ts";
import { AuthorizationError, type PosternError } from "../../protocol/errors/errors.ts";
import { type CellState, LOADING } from "../handles/cell_state.ts";
import { follow, type Live } from "../live/live.ts";
import type { RuntimeClient } from "../client/runtime_client.ts";

/**
 * What is known of something that only owners are told. It is `stale` while the connection is down.
 */
export type AnswerState<T> =
  | { readonly status: "loading" }
  | { readonly status: "ready"; readonly value: T; readonly stale: boolean }
  | { readonly status: "denied"; readonly error: AuthorizationError }
  | { readonly status: "failed"; readonly error: PosternError };

/**
 * The live answer to a question that only a space's owners may ask. It asks again whenever the
 * access list changes or the connection comes back. The answer is dropped when the last subscriber
 * leaves, and when the principal's level changes.
 */
export class OwnersAnswer<T> implements Live<AnswerState<T>> {
  readonly #list: Live<CellState<AccessList>>;
  readonly #principal: DID;
  readonly #ask: (signal: AbortSignal) => Promise<T>;
  readonly #listeners = new Listeners();
  #state: AnswerState<T> = LOADING;
  #asking: AbortController | undefined;
  #subscribers = 0;
  #stop: Stop | undefined;

  constructor(client: RuntimeClient, space: string, ask: (signal: AbortSignal) => Promise<T>) {
    const did = parseDID(space, "space");
    this.#list = client.cell<AccessList>(did, `of:${did}`);
    this.#principal = client.principal;
    this.#ask = ask;
  }

  get state(): AnswerState<T> {
    return this.#state;
  }

  readonly subscribe = (listener: (state: AnswerState<T>) => void): Stop => {
    if (this.#subscribers++ === 0) this.#stop = this.#followList();
    const stop = follow(this, (check) => this.#listeners.add(check), listener);
    return () => {
      stop();
      if (--this.#subscribers > 0) return;
      this.#stop!();
      this.#drop(LOADING);
    };
  };

  /** Asks again. A failure shows in `state`, and does not reject. */
  readonly reload = async (): Promise<void> => {
    if (this.#subscribers === 0) return;
    this.#asking?.abort();
    const { signal } = this.#asking = new AbortController();
    const state = await this.#ask(signal).then(
      (value): AnswerState<T> => ({ status: "ready", value, stale: false }),
      (error): AnswerState<T> =>
        error instanceof AuthorizationError
          ? { status: "denied", error }
          : { status: "failed", error },
    );
    if (!signal.aborted) this.#show(state);
  };

  #followList(): Stop {
    let level: Access | undefined;
    return this.#list.subscribe((list) => {
      if (list.status !== "ready" && list.status !== "absent") {
        level = undefined;
        return this.#drop(list);
      }
      if (list.stale) {
        return this.#state.status === "ready" && this.#show({ ...this.#state, stale: true });
      }
      const before = level;
      level = resolveAccess(list.status === "ready" ? list.value : {}, this.#principal);
      // Only the server can say that the question is denied, since a service DID needs no entry.
      if (level !== before) this.#drop(LOADING);
      this.reload();
    });
  }

  /** Shows `state` instead of the answer, and drops any answer that is on its way. */
  #drop(state: AnswerState<T>): void {
    this.#asking?.abort();
    this.#show(state);
  }

  #show(state: AnswerState<T>): void {
    this.#state = Object.freeze(state);
    this.#listeners.emit();
  }
}
