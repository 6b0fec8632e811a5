import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import { callSafely, type Stop } from "../../protocol/async/listeners.ts";
import { checkFunction } from "../../protocol/input/options.ts";

/** A value that changes over time. Its shape suits React's `useSyncExternalStore`. */
export interface Live<State> {
  /** Frozen, and the same object until it changes. */
  readonly state: State;
  /** Calls `listener` now and after each change. Returns the function that stops it. */
  subscribe(listener: (state: State) => void): Stop;
}

/** Implements `subscribe`, given a way to hear that the state may have changed. */
export function follow<State>(
  live: { readonly state: State },
  listen: (check: () => void) => Stop,
  listener: (state: State) => void,
): Stop {
  checkFunction(listener, "subscribe");
  let last: State;
  const stop = listen(() => {
    const { state } = live;
    if (state !== last) return listener(last = state);
  });
  callSafely(listener, last = live.state);
  return stop;
}

/** The first state that `isFinal` accepts. */
export function firstState<State>(
  live: Live<State>,
  isFinal: (state: State) => boolean,
  options?: WaitOptions,
): Promise<State> {
  let stop: Stop | undefined;
  return abortable(options, () =>
    new Promise<State>((resolve) => {
      stop = live.subscribe((state) => isFinal(state) && resolve(state));
    })).finally(() => stop?.());
}
