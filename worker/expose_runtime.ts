import { checkOptions } from "../protocol/input/options.ts";
import type { PatternType } from "../protocol/pieces/pieces.ts";
import { mountTree } from "../runner/render/mount.ts";
import { serveInWorker } from "./serve_in_worker.ts";

/** Turns the worker that calls it into a runtime. Pass that worker to `RuntimeClient.connect`. */
export function exposeRuntime(options: { readonly patterns?: readonly PatternType[] } = {}): void {
  checkOptions(options, ["patterns"], "exposeRuntime");
  serveInWorker({ patterns: options.patterns, mountTree });
}
