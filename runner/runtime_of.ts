import type { Origin } from "./cells/frame.ts";
import type { Runtime } from "./runtime.ts";

/** The whole runtime behind an origin. Only a `Runtime` makes origins, but cells know just a part of it. */
export function runtimeOf(origin: Origin): Runtime {
  return origin.runtime as Runtime;
}
