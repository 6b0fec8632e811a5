// Long work is a series of steps. Each is one task in a principal's share, and other work runs between them.
import type { Space } from "../cache/space.ts";
import type { Context } from "./context.ts";

/** Runs one short step, if the principal may still do the work. */
export type RunStep = <T>(step: (context: Context) => Promise<T>) => Promise<T>;

/** As `RunStep`, for work in one space. A step must not keep the space for a later one. */
export type RunStepInSpace = <T>(
  step: (space: Space, context: Context) => Promise<T>,
) => Promise<T>;
