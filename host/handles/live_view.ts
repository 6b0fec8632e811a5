import type { Stop } from "../../protocol/async/listeners.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { equal } from "../../protocol/json/diff.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import { deepFreeze, type Json } from "../../protocol/json/json.ts";
import { checkOptions } from "../../protocol/input/options.ts";
import { CellHandle, GET_OPTIONS, type GetOptions } from "./cell.ts";
import { type CellState, isSameState } from "./cell_state.ts";
import type { Core } from "../core/core.ts";
import { firstState, type Live } from "../live/live.ts";
import type { DocumentEntry } from "../mirror/mirror_space.ts";

/** A value that the server derives, with the states of a cell. */
export interface LiveView<T> extends Live<CellState<T>> {
  /** The value. Waits if it is not known, and rejects if it is denied or has failed. */
  get(options?: GetOptions): Promise<T>;
}

interface ViewOptions<T> {
  readonly space: DID;
  readonly name: DocumentName;
  /** The value to show for the document's, and whether an unanswered write is in it. It may throw. */
  shape(value: Json, entry: DocumentEntry): [value: T, pending: boolean];
  /** Whether `get` asks the server unless told not to. */
  readonly fresh?: boolean;
}

interface Memo<T> {
  readonly from: object;
  readonly revision: number;
  readonly state: CellState<T>;
}

/** A handle on a derived document, whose value is shown in another shape. */
export class ViewHandle<T> implements LiveView<T> {
  readonly #core: Core;
  readonly #options: ViewOptions<T>;
  readonly #cell: CellHandle<Json>;

  constructor(core: Core, options: ViewOptions<T>) {
    const { space, name } = options;
    this.#core = core;
    this.#options = options;
    this.#cell = new CellHandle(core, {
      space,
      id: name,
      scope: "space",
      name,
      path: [],
      schema: undefined,
    });
  }

  get state(): CellState<T> {
    const from = this.#cell.state;
    if (from.status !== "ready") return from;
    const entry = this.#entry;
    const { revision } = entry;
    // Kept with the entry, so that a purge reaches it.
    const last = entry.views!.get(this) as Memo<T> | undefined;
    if (last?.from === from && last.revision === revision) return last.state;
    const next = this.#shape(from, entry, last?.state);
    const state = last && isSameState(last.state, next) ? last.state : deepFreeze(next);
    entry.views!.set(this, { from, revision, state });
    return state;
  }

  readonly subscribe = (listener: (state: CellState<T>) => void): Stop =>
    this.#core.mirror.follow(this, this.#entry, listener);

  async get(options?: GetOptions): Promise<T> {
    checkOptions(options, GET_OPTIONS, "get");
    return await this.#core.mirror.holdDuring(this.#entry, async () => {
      await this.#cell.get({ fresh: this.#options.fresh, ...options });
      const state = await firstState(this, ({ status }) => status !== "loading", options);
      if ("error" in state) throw state.error;
      return (state as { value: T }).value;
    });
  }

  get #entry(): DocumentEntry {
    return this.#core.mirror.document(this.#options.space, this.#options.name);
  }

  #shape(
    { value: stored, stale }: { value: Json; stale: boolean },
    entry: DocumentEntry,
    last: CellState<T> | undefined,
  ): CellState<T> {
    try {
      const [value, pending] = this.#options.shape(stored, entry);
      const isSame = last?.status === "ready" && equal(last.value as Json, value as Json);
      return { status: "ready", value: isSame ? last.value : value, stale, pending };
    } catch (error) {
      return { status: "failed", error: error as PosternError };
    }
  }
}
