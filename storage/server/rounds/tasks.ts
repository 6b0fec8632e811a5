import type { Level } from "../../../protocol/access/access_list.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import { StoreError } from "../../../protocol/errors/errors.ts";
import { FairQueue } from "../../../protocol/util/fair_queue.ts";
import type { Context, Lane } from "./context.ts";
import { demand } from "../access/policy.ts";
import type { Space } from "../cache/space.ts";
import { NOT_OWNER } from "../../endpoint/refusals.ts";
import {
  logStoreFailure,
  STILL_PURGING,
  STORE_UNAVAILABLE,
  writeFailure,
} from "./store_failure.ts";
import type { Steps } from "../../../protocol/async/steps.ts";

/** After this many milliseconds, or this many tasks, the other lanes run. */
const LONGEST_RUN = 2;
const MOST_IN_A_RUN = 16;
/** Tasks get as long as the lanes before them took, up to this, so that slow commits can't starve them. */
const LONGEST_CATCH_UP = 50;

/** What the server does by itself has a share of its own. */
const SERVER = "";

/** Refuses a task in a space that has moved or is being erased. The store is well, so nothing is logged. */
export class Refusal extends StoreError {}

/**
 * Runs other work on the store between batches of commits, and so in order with changes of access.
 * Principals share the time evenly. Nothing else runs during a task, so long work must be a series of
 * tasks that take a few milliseconds each.
 */
export class Tasks implements Lane {
  readonly #context: Context;
  readonly #queue = new FairQueue<(stopped: boolean) => Promise<void>>();
  #stopped = false;

  constructor(context: Context) {
    this.#context = context;
  }

  get hasWork(): boolean {
    return this.#queue.size > 0;
  }

  /**
   * Runs `job` in the share of `principal`, after their earlier ones. A failure of the store is logged,
   * and the caller is told no more of it than a client would be.
   */
  add<T>(job: (context: Context) => Promise<T>, principal: string = SERVER): Promise<T> {
    if (principal !== SERVER) this.#context.active.note(principal);
    return new Promise((resolve, reject) => {
      this.#queue.push(principal, async (stopped) => {
        if (stopped) return reject(fromErrorData(STORE_UNAVAILABLE));
        try {
          resolve(await job(this.#context));
        } catch (error) {
          if (!(error instanceof StoreError) || error instanceof Refusal) return reject(error);
          logStoreFailure(this.#context, error);
          reject(fromErrorData(writeFailure(error) ?? STORE_UNAVAILABLE));
        }
      });
      if (this.#stopped) this.stop();
      else this.#context.wake();
    });
  }

  /** Runs long work that needs no store as a series of tasks in the share of `principal`. */
  async inSteps<T>(steps: Steps<T>, principal: string): Promise<T> {
    const someSteps = ({ clock }: Context) => {
      const end = clock.now() + LONGEST_RUN;
      let step = steps.next();
      for (let left = MOST_IN_A_RUN; !step.done && --left > 0 && clock.now() < end;) {
        step = steps.next();
      }
      return Promise.resolve(step);
    };
    for (;;) {
      const step = await this.add(someSteps, principal);
      if (step.done) return step.value;
    }
  }

  /** As `add`, for a job that `principal` may do only with a level in a space. */
  inSpace<T>(
    { space: did, principal, needs }: { space: DID; principal: DID; needs: Level },
    job: (space: Space, context: Context) => Promise<T>,
  ): Promise<T> {
    return this.withSpace({ space: did, principal }, async (space, context) => {
      demand(context.settings, { space, principal, needs });
      if (space.isPurging || space.isBeingDeleted) {
        throw new Refusal(STILL_PURGING.message, STILL_PURGING);
      }
      return await job(space, context);
    });
  }

  /** As `add`, for a job in one of this server's spaces that checks access for itself. */
  async withSpace<T>(
    { space: did, principal }: { space: DID; principal?: DID },
    job: (space: Space, context: Context) => Promise<T>,
  ): Promise<T> {
    const attempt = await this.add(async (context) => {
      await context.cache.loadSpaces([did]);
      const space = context.cache.find(did);
      if (!space || !context.ownership.owns(did)) throw new Refusal(NOT_OWNER.message, NOT_OWNER);
      const loading = context.treeLoader.load(space, principal);
      if (loading) return { loading };
      if (context.isOverdue(space)) throw fromErrorData(STORE_UNAVAILABLE);
      if (space.tree) context.cache.touch(space.tree);
      return { result: await job(space, context) };
    }, principal);
    if (!attempt.loading) return attempt.result;
    using _pin = await attempt.loading;
    return await this.withSpace({ space: did, principal }, job);
  }

  async run(elapsed = 0): Promise<void> {
    const allowed = Math.max(LONGEST_RUN, Math.min(elapsed, LONGEST_CATCH_UP));
    const { clock } = this.#context;
    const began = clock.now();
    for (let left = Math.min(MOST_IN_A_RUN, this.#queue.size), last = began; left > 0; left--) {
      const [principal, task] = this.#queue.shift()!;
      await task(false);
      this.#queue.charge(principal, Math.max(0, clock.now() - last));
      last = clock.now();
      if (last - began >= allowed) return;
    }
  }

  stop(): void {
    this.#stopped = true;
    while (this.#queue.size > 0) this.#queue.shift()![1](true);
  }
}
