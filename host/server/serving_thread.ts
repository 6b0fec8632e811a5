import { ValidationError } from "../../protocol/errors/errors.ts";
import type { Settings } from "../../storage/endpoint/settings.ts";
import { failureOf } from "../bridge/worker_failure.ts";
import { moduleUrl } from "./module_url.ts";
// Puts the entry in the module graph, so that it is cached with the rest.
import type {} from "./serving_worker.ts";

/** Starts the serving runtime's thread. `failed` rejects if the patterns can't be loaded. */
export function startServingThread(
  patterns: string | URL,
  log: Settings["log"],
): { worker: Worker; failed: Promise<never> } {
  const name = moduleUrl(String(patterns));
  const worker = new Worker(new URL("./serving_worker.ts", import.meta.url), {
    type: "module",
    name,
  });
  const { promise: failed, reject } = Promise.withResolvers<never>();
  const fail = (cause: string) =>
    reject(new ValidationError(`Can't start the server: ${cause}`, { code: "pattern" }));
  worker.addEventListener("message", ({ data }) => {
    if (data.failed) fail(data.failed);
    else if (data.stray) log({ event: "pattern.failed", cause: data.stray });
  });
  failureOf(worker).then(fail);
  failed.catch(() => {});
  return { worker, failed };
}
