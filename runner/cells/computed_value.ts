import { refusePromise } from "../../protocol/transaction/run.ts";
import {
  currentFrame,
  type Frame,
  inFrame,
  type Origin,
  type ValuesRead,
  valuesRead,
} from "./frame.ts";
import type { Action } from "../graph/graph.ts";
import { Readable } from "./readable.ts";

/** A value derived from others. It is kept, in memory, only while something demands it. */
export class ComputedValue<T> extends Readable<T> {
  readonly action: Action<T>;
  readonly #origin: Origin;
  readonly #compute: () => T;
  /**
   * The objects that the last run read through cells. The computed's value may be a part of one of
   * them.
   */
  #reads: ValuesRead | undefined;

  constructor(origin: Origin, compute: () => T) {
    super(origin.runtime);
    this.#origin = origin;
    this.#compute = () => {
      const value = refusePromise(compute(), "A computation");
      this.#reads = typeof value === "object" ? valuesRead() : undefined;
      return value;
    };
    const frame: Frame = { kind: "computation", origin };
    this.action = origin.runtime.scheduler.action(() => inFrame(frame, this.#compute));
  }

  protected read(): T {
    const frame = currentFrame();
    const run = frame?.kind === "body" ? undefined : frame?.run;
    const origin = this.#origin;
    const value = run
      ? run.derive(this, () => inFrame({ kind: "computation", origin, run }, this.#compute))
      : this.action.get();
    if (this.#reads?.length) valuesRead()?.push(this.#reads);
    return value;
  }
}
