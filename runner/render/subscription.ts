import type { Stop } from "../../protocol/async/listeners.ts";
import { messageOf } from "../../protocol/errors/errors.ts";
import { inFrame } from "../cells/frame.ts";
import { runningAction } from "../graph/graph.ts";
import { refusePromise } from "../../protocol/transaction/run.ts";
import type { Context } from "./render_tree.ts";

/** What a subscription shows for code that threw. */
export const FAILED: unique symbol = Symbol();

/**
 * Connects the dependency graph to the render tree: runs `compute`, and passes on each new result.
 */
export class Subscription {
  readonly depth: number;
  readonly #context: Context;
  readonly #show: (value: unknown) => void;
  #stop: Stop | undefined;
  #next: { value: unknown; error?: string } | undefined;

  constructor(context: Context, show: (value: unknown) => void) {
    this.depth = context.depth;
    this.#context = context;
    this.#show = show;
  }

  /**
   * Shows the result of `compute`, now and after each change, instead of any earlier function's.
   */
  follow(compute: () => unknown): void {
    const { tree, origin } = this.#context;
    const frame = { kind: "computation", origin } as const;
    const read = () => {
      try {
        return inFrame(frame, () => refusePromise(compute(), "A component"));
      } catch (error) {
        // The code read `undefined` for a document that is still loading, and will run again.
        if (runningAction()!.loading) return undefined;
        throw error;
      }
    };
    const earlier = this.#stop;
    let first = true;
    this.#stop = tree.runtime.scheduler.sink(read, (result) => {
      this.#next = "value" in result ? result : { value: FAILED, error: messageOf(result.error) };
      if (!first) tree.invalidate(this);
    });
    first = false;
    this.render();
    // Stop the earlier sink last, so that documents which both functions read stay loaded.
    earlier?.();
  }

  render(): void {
    const next = this.#next;
    if (!next) return;
    this.#next = undefined;
    if (next.error !== undefined) this.#context.tree.emit(["error", next.error]);
    this.#show(next.value);
  }

  stop(): void {
    this.#next = undefined;
    this.#stop?.();
  }
}
