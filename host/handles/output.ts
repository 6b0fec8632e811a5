import { abortable } from "../../protocol/async/abortable.ts";
import type { Stop } from "../../protocol/async/listeners.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { AuthorizationError, PosternError } from "../../protocol/errors/errors.ts";
import { checkOptions } from "../../protocol/input/options.ts";
import { noSuchPiece } from "../../protocol/pieces/pieces.ts";
import type { Derivation } from "../../protocol/threads/worker_messages.ts";
import { GET_OPTIONS, type GetOptions } from "./cell.ts";
import { isSameState, LOADING, unreadableState } from "./cell_state.ts";
import type { Core } from "../core/core.ts";
import type { Live } from "../live/live.ts";
import type { DerivedEntry } from "../mirror/mirror_space.ts";

/**
 * All that an output can be. It is `absent` if there is no such piece, and `stale` while its space is
 * not confirmed on the current connection or something that it reads is still loading.
 */
export type OutputState<T> =
  | { readonly status: "loading" | "absent" }
  | { readonly status: "ready"; readonly value: T; readonly stale: boolean }
  | { readonly status: "denied"; readonly error: AuthorizationError }
  | { readonly status: "failed"; readonly error: PosternError };

/** One of a piece's values. */
export interface Output<T> extends Live<OutputState<T>> {
  /** The value, once all that it reads has loaded. Rejects if denied, failed or without a piece. */
  get(options?: GetOptions): Promise<T>;
}

export class OutputHandle<T> implements Output<T> {
  readonly #core: Core;
  readonly #space: DID;
  readonly #what: Derivation;

  constructor(core: Core, space: DID, what: Derivation) {
    this.#core = core;
    this.#space = space;
    this.#what = what;
  }

  get state(): OutputState<T> {
    const entry = this.#entry;
    const next = stateOf(entry);
    if (!entry.state || !isSameState(entry.state, next)) entry.state = Object.freeze(next);
    return entry.state as OutputState<T>;
  }

  readonly subscribe = (listener: (state: OutputState<T>) => void): Stop =>
    this.#core.mirror.follow(this, this.#entry, listener);

  async get(options?: GetOptions): Promise<T> {
    checkOptions(options, GET_OPTIONS, "get");
    const { mirror, link } = this.#core;
    const entry = this.#entry;
    const isWhole = () =>
      !!unreadableState(entry) || entry.phase === "ready" || entry.phase === "absent";
    let wake = () => {};
    const wait = async () => {
      if (entry.error) await link.request((id) => ["reload", id, entry.space.id]);
      // The worker has then run all that was sent before, and told us what came of it.
      if (options?.fresh) await link.call("synced");
      else await link.request((id) => ["caught-up", id, entry.space.id]);
      while (!isWhole()) await new Promise<void>((resolve) => wake = resolve);
    };
    await mirror.holdDuring(entry, () => abortable(options, wait), () => wake());
    const { state } = this;
    if ("error" in state) throw state.error;
    if (state.status === "ready") return state.value;
    throw noSuchPiece(this.#space, this.#what[1]!);
  }

  get #entry(): DerivedEntry {
    return this.#core.mirror.derived(this.#space, this.#what);
  }
}

function stateOf(entry: DerivedEntry): OutputState<unknown> {
  const { phase, value, space } = entry;
  const unreadable = unreadableState(entry);
  if (unreadable) return unreadable;
  if (phase === "absent") return { status: "absent" };
  // A value with gaps does not replace "loading", but it does replace an earlier value.
  const hadValue = (entry.state as OutputState<unknown> | undefined)?.status === "ready";
  if (phase === "loading" || (phase === "partial" && !hadValue)) return LOADING;
  return { status: "ready", value, stale: phase === "partial" || space.status !== "live" };
}
