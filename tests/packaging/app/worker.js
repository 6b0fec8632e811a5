// An app's own worker. The message `{ end }` ends it in that way.
import process from "node:process";
import { parentPort } from "node:worker_threads";
import { exposeRuntime } from "@postern/runtime/worker";
import { Counter } from "./counter.ts";

exposeRuntime({ patterns: [Counter] });
parentPort.on("message", ({ end }) => {
  if (end === "exit") process.exit();
  if (end === "throw") throw new Error("on purpose");
});
