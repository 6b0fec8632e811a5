// The code that merges spaces is loaded when it is first needed, so a page that has no such query does without it.
import { abortable, type WaitOptions } from "../../../protocol/async/abortable.ts";
import type { Stop } from "../../../protocol/async/listeners.ts";
import { ConnectionError, messageOf, type PosternError } from "../../../protocol/errors/errors.ts";
import type { Core } from "../../core/core.ts";
import { follow } from "../../live/live.ts";
import { type CellState, LOADING } from "../cell_state.ts";
import type { GetOptions } from "../handle.ts";
import type { LiveView } from "../live_view.ts";

type Handles = typeof import("./handles.ts");
type View<T> = LiveView<T> & { more?(options?: WaitOptions): Promise<void> };

let handles: Handles | undefined;

/** Once it has resolved, no handle has to wait for its code. */
export async function loadHandles(): Promise<Handles> {
  return handles ??= await import("./handles.ts").catch((cause) => {
    const message = `The code for queries across spaces could not be loaded: ${messageOf(cause)}`;
    throw new ConnectionError(message, { code: "module" });
  });
}

/** Stands in for a handle, and is `loading` until that can be made. */
export class OnDemand<T> implements LiveView<T> {
  readonly #core: Core;
  readonly #make: (handles: Handles) => View<T>;
  #view: View<T> | undefined;
  #waiting: CellState<T> = LOADING;
  #loading: Promise<unknown> | undefined;
  /** What connects each subscriber to the handle, or tells them that there is none. */
  readonly #early = new Set<() => void>();

  constructor(core: Core, make: (handles: Handles) => View<T>) {
    this.#core = core;
    this.#make = make;
    if (handles) this.#become(handles);
    else this.#load();
  }

  get state(): CellState<T> {
    return this.#view?.state ?? this.#waiting;
  }

  readonly subscribe = (listener: (state: CellState<T>) => void): Stop =>
    this.#view?.subscribe(listener) ?? follow(this, (check) => {
      let stop: Stop | undefined;
      const connect = () => this.#view ? stop ??= this.#view.subscribe(check) : check();
      this.#early.add(connect);
      return () => {
        this.#early.delete(connect);
        stop?.();
      };
    }, listener);

  async get(options?: GetOptions): Promise<T> {
    return await (this.#view ?? await this.#made(options)).get(options);
  }

  readonly more = async (options?: WaitOptions): Promise<void> =>
    await (this.#view ?? await this.#made(options)).more!(options);

  async #made(options: WaitOptions | undefined): Promise<View<T>> {
    await abortable(options, () => this.#loading ?? this.#load());
    if ("error" in this.#waiting && !this.#view) throw this.#waiting.error;
    return this.#view!;
  }

  /** A query that the handle refuses fails in the same way, whether or not the code was there already. */
  #become(handles: Handles): void {
    try {
      this.#view = this.#make(handles);
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    this.#waiting = Object.freeze({ status: "failed", error: error as PosternError });
  }

  #load(): Promise<unknown> {
    return this.#core.loadingCode = this.#loading = loadHandles()
      .then((handles) => this.#become(handles), (error) => this.#fail(error))
      .then(() => {
        this.#loading = undefined;
        for (const connect of this.#early) connect();
      });
  }
}
