import process from "node:process";

/** The exit code of a program that each signal has ended. Windows has only the first. */
const SIGNALS = { SIGINT: 130, SIGTERM: 143 } as const;

/** Runs a job that SIGINT or SIGTERM aborts. The program then ends, once the job has cleaned up. */
export async function interruptibly<T>(job: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  using listeners = new DisposableStack();
  for (const name of Object.keys(SIGNALS) as (keyof typeof SIGNALS)[]) {
    if (name !== "SIGINT" && process.platform === "win32") continue;
    const abort = () => controller.abort(SIGNALS[name]);
    process.on(name, abort);
    listeners.defer(() => process.off(name, abort));
  }
  try {
    return await job(controller.signal);
  } catch (error) {
    if (controller.signal.aborted) process.exit(controller.signal.reason);
    throw error;
  }
}
