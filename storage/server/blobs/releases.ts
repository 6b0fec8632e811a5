import type { Clock } from "../../../protocol/async/clock.ts";
import type { RunStepInSpace } from "../rounds/steps.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { Collector } from "./collector.ts";
import type { Caller } from "./uploads.ts";

/** A download waits so many milliseconds at most to learn whether a released blob stays. */
const LONGEST_WAIT = 1_000;

/** One principal's releases in one space, which share a search of its documents. */
interface Batch {
  readonly hashes: Set<string>;
  readonly done: Promise<void>;
}

/** Has each blob collected after its last release. If that fails, an OWNER's collection finds the blob. */
export class Releases {
  readonly #collector: Collector;
  readonly #tasks: Tasks;
  readonly #clock: Clock;
  /** The batches whose search has not begun, by space and principal. */
  readonly #open = new Map<string, Batch>();
  /** The last batch of each blob that is still undecided, by space and hash. */
  readonly #undecided = new Map<string, Batch>();

  constructor(collector: Collector, tasks: Tasks, clock: Clock) {
    this.#collector = collector;
    this.#tasks = tasks;
    this.#clock = clock;
  }

  /** Notes a commit that leaves nothing to keep a blob. The commit may yet fail. */
  add(caller: Caller, hash: string): void {
    const key = `${caller.space} ${caller.principal}`;
    const batch = this.#open.get(key) ?? this.#start(key, caller);
    batch.hashes.add(hash);
    this.#undecided.set(`${caller.space} ${hash}`, batch);
  }

  /** Resolves once a blob that was just released is deleted or kept, or after `LONGEST_WAIT`. */
  decided(space: string, hash: string): Promise<void> | undefined {
    const batch = this.#undecided.get(`${space} ${hash}`);
    return batch && new Promise((resolve) => {
      const timer = this.#clock.after(LONGEST_WAIT, resolve);
      batch.done.then(() => (timer.cancel(), resolve()));
    });
  }

  #start(key: string, caller: Caller): Batch {
    // The steps need no level, since the sender may lose theirs once the release has committed.
    const runStep: RunStepInSpace = (step) =>
      this.#tasks.withSpace(caller, (space, context) => {
        if (space.isPurging) throw new Error("The space is being erased");
        return step(space, context);
      });
    const hashes = new Set<string>();
    const close = () => {
      if (this.#open.get(key) === batch) this.#open.delete(key);
      return hashes;
    };
    const end = () => {
      for (const hash of close()) {
        const blob = `${caller.space} ${hash}`;
        if (this.#undecided.get(blob) === batch) this.#undecided.delete(blob);
      }
    };
    const done = this.#collector.collectReleased(close, { ...caller, runStep }).then(end, end);
    const batch: Batch = { hashes, done };
    this.#open.set(key, batch);
    return batch;
  }
}
