import process from "node:process";
import { setImmediate } from "node:timers";
import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../protocol/errors/errors.ts";
import type { Port } from "../../protocol/threads/worker_port.ts";
import { loadPatterns } from "../../runner/pieces/load_patterns.ts";
import { ServingRuntime } from "../../runner/serving/serving_runtime.ts";
import { wasCutShort, watchdog } from "./watchdog.ts";

// The thread of a server's serving runtime. Its data is the URL of the module that has the patterns.

const scope: Port = {
  postMessage: (message) => parentPort!.postMessage(message),
  addEventListener: (type, listener) =>
    parentPort!.on(type, (data) => listener({ data } as MessageEvent)),
};
try {
  const patterns = await loadPatterns(workerData);
  new ServingRuntime(scope, { patterns, watchdog, defer: setImmediate });
  setInterval(() => {
    if (wasCutShort()) scope.postMessage({ failed: "the thread has run out of memory" });
  }, 250);
  // What a pattern leaves behind, such as a timer that throws, must not end the runtime.
  for (const type of ["uncaughtException", "unhandledRejection"]) {
    process.on(type, (error) => scope.postMessage({ stray: messageOf(error) }));
  }
} catch (error) {
  scope.postMessage({ failed: messageOf(error) });
}
