import { Listeners } from "../../protocol/async/listeners.ts";
import { oncePerTurn } from "../../protocol/async/once_per_turn.ts";
import { SingleFlight } from "../../protocol/async/single_flight.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { RetryResult } from "../../protocol/access/retry_result.ts";
import type { Core } from "../core/core.ts";
import { follow, type Live } from "../live/live.ts";

/** The retries of one space, whoever asked for them. */
interface RetryState {
  /** The host's and the worker's own can overlap. They then count as one when they have settled. */
  readonly inFlight: number;
  readonly settled: number;
}

const NEVER: RetryState = { inFlight: 0, settled: 0 };

/** Shares each space's retry among all who ask, and lets a placeholder show how it is going. */
export class Retries extends SingleFlight<string, RetryResult> {
  readonly #states = new Map<string, RetryState>();
  readonly #listeners = new Listeners();

  constructor(core: Core) {
    super((space) => {
      const settle = () => this.ended(space);
      core.mirror.rewatchFailed(space as DID);
      const verdict = core.link.request<RetryResult>((id) => ["retry", id, space as DID]);
      this.began(space);
      verdict.then(settle, settle);
      return verdict;
    });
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

  #set(space: string, state: RetryState): void {
    this.#states.set(space, state);
    this.#tellSoon();
  }

  /** A page that regains focus retries every refused space at once. */
  readonly #tellSoon = oncePerTurn(() => this.#listeners.emit());
}
