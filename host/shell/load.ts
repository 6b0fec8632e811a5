import { Listeners, type Stop } from "../../protocol/async/listeners.ts";
import { follow, type Live } from "../live/live.ts";

/** How a load has gone. */
export type LoadState<T> =
  | { readonly status: "loading" }
  | { readonly status: "ready"; readonly value: T }
  | { readonly status: "failed"; readonly error: unknown };

/** The remembered result of something that a view loads from a space. */
export class Load<T> implements Live<LoadState<T>> {
  readonly #loader: () => Promise<T>;
  readonly #listeners = new Listeners();
  #state: LoadState<T> | undefined;

  constructor(loader: () => Promise<T>) {
    this.#loader = loader;
  }

  get state(): LoadState<T> {
    if (this.#state) return this.#state;
    const loading = this.#state = Object.freeze({ status: "loading" });
    const end = (state: LoadState<T>) => this.#state === loading && this.#set(Object.freeze(state));
    Promise.resolve().then(this.#loader).then(
      (value) => end({ status: "ready", value }),
      (error) => end({ status: "failed", error }),
    );
    return loading;
  }

  readonly subscribe = (listener: (state: LoadState<T>) => void): Stop =>
    follow(this, (check) => this.#listeners.add(check), listener);

  /** What it had loaded came from a space that is now refused. */
  deny(error: unknown): void {
    if (this.#state) this.#set(Object.freeze({ status: "failed", error }));
  }

  /** Forgets a failure. Telling the listeners runs it again, if there are any. */
  dropFailure(): void {
    if (this.#state?.status === "failed") this.#set(undefined);
  }

  #set(state: LoadState<T> | undefined): void {
    this.#state = state;
    this.#listeners.emit();
  }
}
