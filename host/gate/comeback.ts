import type { Stop } from "../../protocol/async/listeners.ts";
import { onPageReturn } from "../live/page_return.ts";
import type { AuthGate } from "./auth_gate.ts";

/** Two surfaces that keep failing could otherwise set each other off without pause. */
const LEAST_GAP = 1_000;

/** Calls `retry` when the network, the person or the gate's server has come back, until it is stopped. */
export function onComeback(retry: () => void, gate?: AuthGate): Stop {
  const stopped = new AbortController();
  const { signal } = stopped;
  // Node's global object is no event target.
  globalThis.addEventListener?.("online", () => retry(), { signal });
  onPageReturn(retry, signal);
  let last = -Infinity;
  gate?.addEventListener("connectsettled", ({ connected }) => {
    if (!connected || performance.now() - last < LEAST_GAP) return;
    last = performance.now();
    retry();
  }, { signal });
  return () => stopped.abort();
}
