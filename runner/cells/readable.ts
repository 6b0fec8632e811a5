import type { Stop } from "../../protocol/async/listeners.ts";
import { currentFrame, runningFrame } from "./frame.ts";
import type { CellRuntime } from "./cell_runtime.ts";
import type { Result } from "../graph/scheduler.ts";

/** A value that computations and handlers can read. */
export abstract class Readable<T> {
  readonly runtime: CellRuntime;

  constructor(runtime: CellRuntime) {
    this.runtime = runtime;
  }

  get(): T {
    if (currentFrame()?.kind === "body") runningFrame("get()");
    return this.read();
  }

  /** Demands the value: `listener` hears of it now and after each change. */
  sink(listener: (result: Result<T>) => void): Stop {
    return this.runtime.scheduler.sink(() => this.read(), listener);
  }

  protected abstract read(): T;
}
