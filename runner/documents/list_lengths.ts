import type { Plan } from "../../protocol/query/plan.ts";
import { runningAction, Source } from "../graph/graph.ts";

class Length extends Source {
  plan: Plan;
  readonly release: () => void;

  constructor(plan: Plan, release: () => void) {
    super();
    this.plan = plan;
    this.release = release;
  }
}

/**
 * How far `more()` has lengthened each query. A length belongs to one viewer and is not stored, so
 * a member with READ can call `more()` too. It lasts for as long as a computation shows the query.
 */
export class ListLengths {
  readonly #lengths = new Map<string, Length>();

  /**
   * The query to run instead of `declared`. The running computation comes to depend on the query's
   * length.
   */
  current(key: string, declared: Plan): Plan {
    let length = this.#lengths.get(key);
    if (!length && runningAction()) {
      length = new Length(
        declared,
        () => this.#lengths.get(key) === length && this.#lengths.delete(key),
      );
      this.#lengths.set(key, length);
    }
    length?.track();
    return length?.plan ?? declared;
  }

  extend(key: string, plan: Plan): void {
    const length = this.#lengths.get(key);
    if (!length || length.plan.limit >= plan.limit) return;
    length.plan = plan;
    length.changed();
  }
}
