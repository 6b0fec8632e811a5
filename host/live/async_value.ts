import { Listeners, type Stop } from "../../protocol/async/listeners.ts";
import { follow, type Live } from "./live.ts";

/** How a load ended. */
export type LoadResult<T> = { readonly value: T } | { readonly error: unknown };

/**
 * A live state that comes from an asynchronous load. Only the newest load counts. A subclass says when
 * to load, and which state each result becomes.
 * @internal
 */
export abstract class AsyncValue<T, State extends object> implements Live<State> {
  readonly #load: (options: { signal: AbortSignal }) => Promise<T>;
  readonly #listeners = new Listeners();
  readonly #initial: State;
  #state: State;
  #loading: AbortController | undefined;
  #subscribers = 0;

  constructor(load: (options: { signal: AbortSignal }) => Promise<T>, initial: State) {
    this.#load = load;
    this.#state = this.#initial = Object.freeze(initial);
  }

  /** Frozen, and the same object until it changes. */
  get state(): State {
    this.beforeRead();
    return this.#state;
  }

  /** Calls `listener` now and after each change. */
  readonly subscribe = (listener: (state: State) => void): Stop => {
    const stop = follow(this, (check) => this.#listeners.add(check), listener);
    if (this.#subscribers++ === 0) this.subscribedChanged();
    let subscribed = true;
    return () => {
      stop();
      if (subscribed && --this.#subscribers === 0) this.subscribedChanged();
      subscribed = false;
    };
  };

  /** The state that a load's result becomes. */
  protected abstract stateAfter(result: LoadResult<T>): State;

  /** Runs before `state` is read, and may start a load or reset. */
  protected abstract beforeRead(): void;

  /** Runs when the first subscriber has come, and when the last has gone. */
  protected subscribedChanged(): void {}

  /** The state as it stands, without running `beforeRead`. */
  protected get current(): State {
    return this.#state;
  }

  /** Whether a load is under way. */
  protected get isLoading(): boolean {
    return this.#loading !== undefined;
  }

  /** Whether the value has a subscriber. */
  protected get isSubscribed(): boolean {
    return this.#subscribers > 0;
  }

  /** Loads, replacing a load that is under way. A failure becomes a state, and does not reject. */
  protected async load(): Promise<void> {
    this.#loading?.abort();
    const { signal } = this.#loading = new AbortController();
    let result: LoadResult<T>;
    try {
      result = { value: await this.#load({ signal }) };
    } catch (error) {
      result = { error };
    }
    // `beforeRead` may find that this load is out of date, and reset.
    if (!signal.aborted) this.beforeRead();
    if (signal.aborted) return;
    this.#loading = undefined;
    this.reset(this.stateAfter(result));
    this.changed();
  }

  /**
   * Drops the load that is under way, and sets the state, by default to the initial one. It tells
   * no listener.
   */
  protected reset(state: State = this.#initial): void {
    this.#state = Object.freeze(state);
    this.#loading?.abort();
    this.#loading = undefined;
  }

  /** Tells the listeners. */
  protected changed(): void {
    this.#listeners.emit();
  }
}
