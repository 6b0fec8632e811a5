import { Listeners } from "../protocol/async/listeners.ts";
import { oncePerTurn } from "../protocol/async/once_per_turn.ts";
import { SingleFlight } from "../protocol/async/single_flight.ts";
import type { DID } from "../protocol/did.ts";
import type { RetryResult } from "../protocol/retry_result.ts";
import type { Core } from "./core.ts";
import { follow, type Live } from "./live.ts";

/** The retries of one space, whoever asked for them. */
export interface RetryState {
  readonly busy: boolean;
  readonly settled: number;
}

const NEVER: RetryState = { busy: false, settled: 0 };

/** Shares each space's retry among all who ask, and lets a placeholder show how it is going. */
export class Retries extends SingleFlight<string, RetryResult> {
  readonly #states = new Map<string, RetryState>();
  readonly #listeners = new Listeners();

  constructor(core: Core) {
    super((space) => {
      const { settled } = this.#states.get(space) ?? NEVER;
      const settle = () => this.#set(space, { busy: false, settled: settled + 1 });
      core.mirror.rewatchFailed(space as DID);
      const verdict = core.link.request<RetryResult>((id) => ["retry", id, space as DID]);
      this.#set(space, { busy: true, settled });
      verdict.then(settle, settle);
      return verdict;
    });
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
