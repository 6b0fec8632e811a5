import { checkFunction } from "../../protocol/input/options.ts";
import { ComputedValue } from "../cells/computed_value.ts";
import { currentOrigin } from "../cells/frame.ts";
import { Readable } from "../cells/readable.ts";
import type { Computed } from "./types.ts";

/** A value that runs `compute` again when something that it read has changed, and only on demand. */
export function computed<T>(compute: () => T): Computed<T> {
  checkFunction(compute, "computed");
  return new ComputedValue(currentOrigin("computed()"), compute);
}

/**
 * The arguments of a lifted function: each as it is, or as a cell or a computed.
 * @internal
 */
type Lifted<Args extends unknown[]> = { [I in keyof Args]: Args[I] | Computed<Args[I]> };

/** Turns a function of values into one that takes cells and computeds, and returns a computed. */
export function lift<Args extends unknown[], T>(
  compute: (...args: Args) => T,
): (...args: Lifted<Args>) => Computed<T> {
  checkFunction(compute, "lift");
  return (...args) =>
    computed(() =>
      compute(...args.map((arg) => arg instanceof Readable ? arg.get() : arg) as Args)
    );
}
