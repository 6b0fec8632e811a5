import { Script } from "node:vm";

const KEY = "postern.watchdog";
const slot = globalThis as { [key: symbol]: (() => void) | undefined };
const script = new Script(`globalThis[Symbol.for("${KEY}")]()`);

/** The most milliseconds between the limit and the moment at which a job is stopped. */
const MARGIN = 100;

/**
 * Runs `job`, and stops it if it takes over `limit` milliseconds. Returns whether it finished. A job
 * that is stopped runs none of its `catch` and `finally` blocks.
 */
export function watchdog(job: () => void, limit: number): boolean {
  const deadline = performance.now() + limit;
  slot[Symbol.for(KEY)] = () => {
    try {
      job();
    } finally {
      // If Deno's timer fires just as the script returns, it stops the caller instead. So a job
      // that ends after the limit stays here until it is stopped.
      while (performance.now() > deadline);
    }
  };
  try {
    script.runInThisContext({ timeout: Math.ceil(limit + Math.min(limit, MARGIN)) });
    return true;
  } catch (error) {
    if ((error as { code?: unknown })?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
    throw error;
  } finally {
    slot[Symbol.for(KEY)] = undefined;
  }
}

/**
 * Whether a job was ended by something other than the watchdog. When the heap is full, V8 drops the
 * whole call stack and all pending microtasks, and Deno then lets the thread go on. Call it outside a job.
 */
export function wasCutShort(): boolean {
  return slot[Symbol.for(KEY)] !== undefined;
}
