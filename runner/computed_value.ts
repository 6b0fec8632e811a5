import { refusePromise } from "../protocol/transaction/commit_loop.ts";
import { currentFrame, type Frame, inFrame, type Origin } from "./frame.ts";
import type { Action } from "./graph.ts";
import { Readable } from "./readable.ts";

/** A value derived from others. It is kept, in memory, only while something demands it. */
export class ComputedValue<T> extends Readable<T> {
  readonly action: Action<T>;
  readonly #origin: Origin;
  readonly #compute: () => T;

  constructor(origin: Origin, compute: () => T) {
    super(origin.runtime);
    this.#origin = origin;
    this.#compute = () => refusePromise(compute(), "A computation");
    const frame: Frame = { kind: "computation", origin };
    this.action = origin.runtime.scheduler.action(() => inFrame(frame, this.#compute));
  }

  protected read(): T {
    const frame = currentFrame();
    const run = frame?.kind === "body" ? undefined : frame?.run;
    if (!run) return this.action.get();
    return run.derive(
      this,
      () => inFrame({ kind: "computation", origin: this.#origin, run }, this.#compute),
    );
  }
}
