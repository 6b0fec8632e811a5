import type { PiecesController } from "../../controller/controller.ts";
import { type ClientFlags, withSpace } from "./session.ts";

interface Watched<T> {
  watch(space: PiecesController, listener: (state: T) => void, signal: AbortSignal): Promise<never>;
  show(state: T): void;
}

/** Shows each state that differs from the one before, until `--count` have been shown. */
export async function watchStates<T>(
  flags: ClientFlags & { count?: number },
  { watch, show }: Watched<T>,
): Promise<void> {
  const enough = new AbortController();
  let left = flags.count ?? Infinity;
  let last: string | undefined;
  const listener = (state: T) => {
    const text = JSON.stringify({ state });
    // A reconnect can bring the same value again.
    if (text === last) return;
    last = text;
    show(state);
    if (--left === 0) enough.abort();
  };
  if (left === 0) enough.abort();
  try {
    await withSpace(
      { ...flags, intent: "watch" },
      (space) => watch(space, listener, enough.signal),
    );
  } catch (error) {
    if (error !== enough.signal.reason) throw error;
  }
}
