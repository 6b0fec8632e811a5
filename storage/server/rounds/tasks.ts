import type { Level } from "../../../protocol/access/access_list.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import { StoreError } from "../../../protocol/errors/errors.ts";
import { Fifo } from "../../../protocol/util/fifo.ts";
import type { Context, Lane } from "./context.ts";
import { demand } from "../access/policy.ts";
import type { Space } from "../cache/space.ts";
import { logStoreFailure, NOT_OWNER, STORE_UNAVAILABLE, writeFailure } from "./store_failure.ts";

/** After this many milliseconds the other lanes have their turn. */
const LONGEST_RUN = 20;

/** Runs other work on the store between groups of commits, and so in order with changes of access. */
export class Tasks implements Lane {
  readonly #context: Context;
  readonly #queue = new Fifo<(stopped: boolean) => Promise<void>>();
  #stopped = false;

  constructor(context: Context) {
    this.#context = context;
  }

  get hasWork(): boolean {
    return this.#queue.size > 0;
  }

  /** A failure of the store is logged, and the caller is told no more of it than a client would be. */
  add<T>(job: (context: Context) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#queue.push(async (stopped) => {
        if (stopped) return reject(fromErrorData(STORE_UNAVAILABLE));
        try {
          resolve(await job(this.#context));
        } catch (error) {
          if (!(error instanceof StoreError)) return reject(error);
          logStoreFailure(this.#context, error);
          reject(fromErrorData(writeFailure(error) ?? STORE_UNAVAILABLE));
        }
      });
      if (this.#stopped) this.stop();
      else this.#context.wake();
    });
  }

  /** As `add`, for a job that `principal` may do only with a level in a space. */
  inSpace<T>(
    { space: did, principal, needs }: { space: DID; principal: DID; needs: Level },
    job: (space: Space, context: Context) => Promise<T>,
  ): Promise<T> {
    return this.withSpace(did, async (space, context) => {
      demand(context.settings, { space: did, list: space.list, principal, needs });
      return await job(space, context);
    });
  }

  /** As `add`, for a job in one of this server's spaces that checks access for itself. */
  withSpace<T>(did: DID, job: (space: Space, context: Context) => Promise<T>): Promise<T> {
    return this.add(async (context) => {
      await context.cache.loadSpaces([did]);
      const space = context.cache.find(did);
      if (!space || !context.ownership.owns(did)) throw fromErrorData(NOT_OWNER);
      if (context.isOverdue(space)) throw fromErrorData(STORE_UNAVAILABLE);
      return await job(space, context);
    });
  }

  async run(): Promise<void> {
    const { clock } = this.#context;
    const end = clock.now() + LONGEST_RUN;
    for (let left = Math.min(16, this.#queue.size); left > 0; left--) {
      await this.#queue.shift()?.(false);
      if (clock.now() > end) return;
    }
  }

  stop(): void {
    this.#stopped = true;
    while (this.#queue.size > 0) this.#queue.shift()!(true);
  }
}
