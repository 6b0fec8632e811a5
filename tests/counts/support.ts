import type { CellState, Counts } from "../../mod.ts";
import type { Live } from "../../host/live/live.ts";
import { record } from "../support/observe.ts";

/** A count as text, such as `3` or `done:1 open:2`. */
export const textOf = (count: number | Counts): string =>
  typeof count === "number" ? `${count}` : count.map((it) => `${it.value}:${it.count}`).join(" ");

/** A state as its count, with `?` while it is pending, or as its error's code or its status. */
export function shownBy(state: CellState<number | Counts>): string {
  if (state.status === "ready") return textOf(state.value) + (state.pending ? "?" : "");
  return state.status === "failed" ? `${state.error.code}` : state.status;
}

/** Subscribes to a count. The result gives what it has shown since the last call, without repeats. */
export function follow(count: Live<CellState<number | Counts>>): () => string[] {
  const states = record(count);
  let last: string | undefined;
  return () => states.splice(0).map(shownBy).filter((text) => last !== (last = text));
}
