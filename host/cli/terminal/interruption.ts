/** The exit code of a program that each signal has ended. Windows has only the first. */
const SIGNALS = { SIGINT: 130, SIGTERM: 143 } as const;

/** Runs a job that SIGINT or SIGTERM aborts. The program then ends, once the job has cleaned up. */
export async function interruptibly<T>(job: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  using listeners = new DisposableStack();
  for (const name of Object.keys(SIGNALS) as (keyof typeof SIGNALS)[]) {
    if (name !== "SIGINT" && Deno.build.os === "windows") continue;
    const abort = () => controller.abort(SIGNALS[name]);
    Deno.addSignalListener(name, abort);
    listeners.defer(() => Deno.removeSignalListener(name, abort));
  }
  try {
    return await job(controller.signal);
  } catch (error) {
    if (controller.signal.aborted) Deno.exit(controller.signal.reason);
    throw error;
  }
}
