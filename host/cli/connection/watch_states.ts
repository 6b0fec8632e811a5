import type { ClientFlags } from "./session.ts";

interface Watched<T, Source> {
  /** Connects, and runs `job` on what is watched. */
  open(
    flags: ClientFlags & { intent: "watch" },
    job: (source: Source) => Promise<never>,
  ): Promise<never>;
  watch(source: Source, listener: (state: T) => void, signal: AbortSignal): Promise<never>;
  show(state: T): void;
}

/** Shows each state that differs from the one before, until `--count` have been shown. */
export async function watchStates<T, Source>(
  flags: ClientFlags & { count?: number },
  { open, watch, show }: Watched<T, Source>,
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
    await open(
      { ...flags, intent: "watch" },
      (source) => watch(source, listener, enough.signal),
    );
  } catch (error) {
    if (error !== enough.signal.reason) throw error;
  }
}
