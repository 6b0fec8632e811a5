import type { Stop } from "../../protocol/async/listeners.ts";
import { onPageReturn } from "../live/page_return.ts";
import type { AuthGate } from "./auth_gate.ts";

/**
 * The least time between retries that a gate causes. Two resources that keep failing could
 * otherwise trigger each other without pause.
 */
const LEAST_GAP = 1_000;

/**
 * Calls `retry` at each comeback: when the network returns, the person returns to the page, or the
 * gate's server works again. Returns the function that stops listening.
 */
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
