import type { RetryResult } from "../../protocol/access/retry_result.ts";
import { Listeners } from "../../protocol/async/listeners.ts";
import { oncePerTick } from "../../protocol/async/once_per_tick.ts";
import { fromErrorData } from "../../protocol/errors/error_data.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { RetryVerdict } from "../../protocol/threads/worker_messages.ts";
import { follow, type Live } from "../live/live.ts";

/** The retries of one space, whoever asked for them. */
interface RetryState {
  /** The host's and the worker's own can overlap. They then count as one when they have settled. */
  readonly inFlight: number;
  readonly settled: number;
}

const NEVER: RetryState = { inFlight: 0, settled: 0 };

/**
 * Shares each space's retry among all who ask while it is in flight, and one call to the worker among
 * a turn's spaces. It also lets a placeholder show how a retry is going.
 */
export class Retries {
  readonly #call: (spaces: DID[]) => Promise<RetryVerdict[]>;
  readonly #flights = new Map<string, PromiseWithResolvers<RetryResult>>();
  readonly #unsent: DID[] = [];
  readonly #states = new Map<string, RetryState>();
  readonly #listeners = new Listeners();
  readonly #flushSoon = oncePerTick(() => this.flush());
  /** A page that regains focus retries every refused space at once. */
  readonly #tellSoon = oncePerTick(() => this.#listeners.emit());

  constructor(call: (spaces: DID[]) => Promise<RetryVerdict[]>) {
    this.#call = call;
  }

  /** The retry that is in flight, if there is one. */
  join(space: string): Promise<RetryResult> | undefined {
    return this.#flights.get(space)?.promise;
  }

  run(space: DID): Promise<RetryResult> {
    if (!this.#flights.has(space)) {
      this.#flights.set(space, Promise.withResolvers());
      this.#unsent.push(space);
      this.began(space);
      this.#flushSoon();
    }
    return this.join(space)!;
  }

  /** Sends the retries that this turn has gathered. */
  flush(): void {
    if (this.#unsent.length === 0) return;
    const spaces = this.#unsent.splice(0);
    this.#call(spaces).then((verdicts) => this.decide(verdicts), (error) => this.fail(error));
  }

  decide(verdicts: readonly RetryVerdict[]): void {
    for (const [space, verdict] of verdicts) {
      const flight = this.#land(space);
      if (verdict.error) flight?.reject(fromErrorData(verdict.error));
      else flight?.resolve(verdict.value);
    }
  }

  /** The worker is gone. */
  fail(error: unknown): void {
    for (const space of this.#flights.keys()) {
      const flight = this.#land(space)!;
      // Whoever asked may have stopped waiting.
      flight.promise.catch(() => {});
      flight.reject(error);
    }
  }

  began(space: string): void {
    const { inFlight, settled } = this.#states.get(space) ?? NEVER;
    this.#set(space, { inFlight: inFlight + 1, settled });
  }

  ended(space: string): void {
    const { inFlight, settled } = this.#states.get(space)!;
    this.#set(space, { inFlight: inFlight - 1, settled: inFlight === 1 ? settled + 1 : settled });
  }

  of(space: DID): Live<RetryState> {
    const states = this.#states;
    const live: Live<RetryState> = {
      get state() {
        return states.get(space) ?? NEVER;
      },
      subscribe: (listener) => follow(live, (check) => this.#listeners.add(check), listener),
    };
    return live;
  }

  #land(space: string): PromiseWithResolvers<RetryResult> | undefined {
    const flight = this.#flights.get(space);
    if (this.#flights.delete(space)) this.ended(space);
    return flight;
  }

  #set(space: string, state: RetryState): void {
    this.#states.set(space, state);
    this.#tellSoon();
  }
}
