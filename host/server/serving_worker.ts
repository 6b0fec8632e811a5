import { messageOf } from "../../protocol/errors/errors.ts";
import type { Port } from "../../protocol/threads/worker_port.ts";
import { loadPatterns } from "../../runner/pieces/load_patterns.ts";
import { ServingRuntime } from "../../runner/serving/serving_runtime.ts";

// The thread of a server's serving runtime. Its name is the URL of the module that has the patterns.

const scope = globalThis as unknown as Port & { name: string };
try {
  const patterns = await loadPatterns(scope.name);
  new ServingRuntime(scope, { patterns });
  // What a pattern leaves behind, such as a timer that throws, must not end the runtime.
  for (const type of ["error", "unhandledrejection"]) {
    addEventListener(type, (event) => {
      event.preventDefault();
      scope.postMessage({
        stray: messageOf((event as ErrorEvent).error ?? (event as PromiseRejectionEvent).reason),
      });
    });
  }
} catch (error) {
  scope.postMessage({ failed: messageOf(error) });
}
