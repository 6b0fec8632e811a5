import type { CellState, Live, OutputState } from "../../mod.ts";

/** Every state that a live value has from now on. */
export function record<State>(live: Live<State>): State[] {
  const states: State[] = [];
  live.subscribe((state) => states.push(state));
  return states;
}

/** A cell's value if it is ready, and otherwise its status. */
export function shown(cell: { state: CellState<unknown> | OutputState<unknown> }): unknown {
  const { state } = cell;
  return state.status === "ready" ? state.value : state.status;
}

/** What has become of a promise so far. */
export function track<T>(promise: Promise<T>) {
  // deno-lint-ignore no-explicit-any
  const fate: { status: "waiting" | "resolved" | "rejected"; value?: T; error?: any } = {
    status: "waiting",
  };
  promise.then(
    (value) => Object.assign(fate, { status: "resolved", value }),
    (error) => Object.assign(fate, { status: "rejected", error }),
  );
  return fate;
}
