import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import type { Stop } from "../../protocol/async/listeners.ts";
import type { Core } from "../core/core.ts";
import { follow, type Live } from "../live/live.ts";
import type { Entry } from "../mirror/entries.ts";

/** How to read a live value. */
export interface GetOptions extends WaitOptions {
  /** Asks the server, so that the value has every write acknowledged before this call. */
  readonly fresh?: boolean;
}

export const GET_OPTIONS: readonly string[] = ["fresh", "signal"];

interface Wait<State> extends WaitOptions {
  /** What must be done before a state counts. */
  readonly first?: () => Promise<unknown> | undefined;
  isFinal(state: State): boolean;
}

/** A live value whose state follows from one entry of the mirror. Making one costs nothing until it is used. */
export abstract class Handle<State, E extends Entry> implements Live<State> {
  readonly #core: Core;
  /** The entry that a subscription holds, which saves a look-up at each change. Any release unsets it. */
  #held: E | undefined;

  constructor(core: Core) {
    this.#core = core;
  }

  get state(): State {
    const entry = this.#held ?? this.entry();
    if (entry.holds === 0) this.#core.mirror.idle.poll(entry);
    return this.stateOf(entry);
  }

  readonly subscribe = (listener: (state: State) => void): Stop =>
    follow(this, (check) => this.listen(check), listener);

  protected get core(): Core {
    return this.#core;
  }

  /** Finds the entry, or makes it, which starts its load. */
  protected abstract entry(): E;

  /** It must be frozen, and the same object as last time unless it has changed. */
  protected abstract stateOf(entry: E): State;

  /** Keeps the value current, and calls `check` when it may have changed. */
  protected listen(check: () => void): Stop {
    const release = this.#core.mirror.hold(this.#held = this.entry(), check);
    return () => {
      this.#held = undefined;
      release();
    };
  }

  /** Keeps the value current until its state is final, and returns that state. */
  protected async stateWhen(entry: E, { first, isFinal, signal }: Wait<State>): Promise<State> {
    signal?.throwIfAborted();
    let wake = () => {};
    const release = this.#core.mirror.hold(entry, () => wake());
    try {
      const preparing = first?.();
      if (preparing) await abortable({ signal }, () => preparing);
      // The state is read anew after each wait, so content that was purged meanwhile is not handed out.
      for (let state = this.stateOf(entry);; state = this.stateOf(entry)) {
        if (isFinal(state)) return state;
        await abortable({ signal }, () => new Promise<void>((resolve) => wake = resolve));
      }
    } finally {
      release();
    }
  }
}
