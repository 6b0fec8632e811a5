import type { Clock, Timer } from "../../protocol/async/clock.ts";
import { afterChanging, type ErrorData } from "../../protocol/errors/error_data.ts";
import { quote } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Work } from "../../protocol/threads/activity.ts";
import type { HeldEvent } from "../../protocol/threads/serving_messages.ts";

/** Pattern code that is running for a principal: for their event, or for their demand of an output. */
export type Suspect =
  & { readonly principal: DID; readonly work: Work }
  & (
    | {
      readonly event: HeldEvent;
      readonly changed?: readonly DID[];
      /** Set if the event runs out of turn, only to find the documents that it reads. */
      readonly isAhead?: boolean;
    }
    | { readonly demand: number }
  );

/** A period in which an offender's work is refused. */
export interface Penalty {
  readonly error: ErrorData;
  readonly over: Promise<void>;
}

interface Offender {
  stops: number;
  penalty?: Penalty;
  forget?: Timer;
  /** The errors of the events that were stopped, by `eventKey`. */
  readonly events: Map<string, ErrorData>;
}

/** The longest penalty, and how long a stop is remembered, as multiples of the time limit. */
const LONGEST_PENALTY = 30;
const MEMORY = 300;

const eventKey = ({ sender, n }: HeldEvent) => `${sender.space} ${sender.actor.key} ${n}`;

/**
 * A stopped output counts against its watcher, who could ask for many such outputs, and against
 * itself, since it could have many watchers. It does not count against the watcher's calls.
 */
const outputKeys = (principal: DID, { space, piece, name }: Work) => [
  `outputs ${principal}`,
  JSON.stringify([space, piece, name]),
];

/** Remembers whose code was stopped, across generations, and backs off those for whom it happens again. */
export class Offences {
  readonly #clock: Clock;
  readonly #limit: number;
  readonly #offenders = new Map<string, Offender>();

  constructor(clock: Clock, limit: number) {
    this.#clock = clock;
    this.#limit = limit;
  }

  /** Records that a suspect's code was stopped, and returns the error for its caller. */
  record(suspect: Suspect): ErrorData {
    const { principal, work } = suspect;
    const error: ErrorData = {
      name: "PatternError",
      code: "timeout",
      message: `The server stopped ${quote(work.name)} of the piece ${quote(work.piece)}, ` +
        `which ran for more than timing.handler (${this.#limit} ms)`,
    };
    if ("event" in suspect && suspect.isAhead) {
      // The event ran without the effects of those before it, so its own run may well return.
      this.#remember(principal);
    } else if ("event" in suspect) {
      const { event, changed } = suspect;
      this.#count(principal, "this principal's calls", work).events
        .set(eventKey(event), afterChanging(error, changed));
    } else {
      const [watcher, output] = outputKeys(principal, work);
      this.#count(watcher, "this principal's outputs", work);
      this.#count(output, "this output", work);
    }
    return error;
  }

  /** Whether a call of this principal's was stopped lately. None of theirs then runs out of turn. */
  isKnown(principal: DID): boolean {
    return this.#offenders.has(principal);
  }

  /** Why an event must not run, if it was stopped before or its sender is backed off. */
  refusalOf(event: HeldEvent): ErrorData | undefined {
    const offender = this.#offenders.get(event.sender.actor.principal);
    return offender && (offender.events.get(eventKey(event)) ?? offender.penalty?.error);
  }

  /** What keeps an output from being derived for a principal now. */
  penaltyOf(principal: DID, output: Work): Penalty | undefined {
    if (this.#offenders.size === 0) return undefined;
    return outputKeys(principal, output).map((key) => this.#offenders.get(key)?.penalty)
      .find(Boolean);
  }

  #remember(key: string): Offender {
    const offender: Offender = this.#offenders.get(key) ?? { stops: 0, events: new Map() };
    this.#offenders.set(key, offender);
    offender.forget?.cancel();
    offender.forget = this.#after(MEMORY, () => this.#offenders.delete(key));
    return offender;
  }

  #count(key: string, what: string, work: Work): Offender {
    const offender = this.#remember(key);
    if (++offender.stops === 1) return offender;
    const length = Math.min(2 ** (offender.stops - 1), LONGEST_PENALTY);
    const { promise: over, resolve } = Promise.withResolvers<void>();
    const message = `The server has stopped ${what} ${offender.stops} times for running too ` +
      `long, last in ${quote(work.name)} of the piece ${quote(work.piece)}. ` +
      `Try again in ${length * this.#limit} ms`;
    offender.penalty = { error: { name: "PatternError", code: "backoff", message }, over };
    this.#after(length, () => {
      offender.penalty = undefined;
      resolve();
    });
    return offender;
  }

  #after(limits: number, callback: () => void): Timer {
    return this.#clock.after(Math.min(limits * this.#limit, 2 ** 31 - 1), callback);
  }
}
