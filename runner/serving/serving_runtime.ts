import { Activity } from "../../protocol/threads/activity.ts";
import { type Clock, systemClock } from "../../protocol/async/clock.ts";
import { ScopedClock } from "../../protocol/async/scoped_clock.ts";
import type { Signer } from "../../protocol/identity/identity.ts";
import type { PatternType } from "../../protocol/pieces/pieces.ts";
import type {
  FromRuntime,
  Sender,
  ServingSettings,
  ToRuntime,
} from "../../protocol/threads/serving_messages.ts";
import { type Port, WorkerPort } from "../../protocol/threads/worker_port.ts";
import { checkPatterns } from "../pieces/definition.ts";
import { Generation, mailboxKeyOf } from "./generation.ts";
import { Offences } from "./offences.ts";
import type { Watchdog } from "./time_share.ts";

interface ServingOptions {
  readonly patterns: readonly PatternType[];
  readonly clock?: Clock;
  /** Makes the key of a new space. Random by default. */
  readonly newSpaceKey?: () => Promise<Signer>;
  /** Stops pattern code that runs too long. Without it, as in a pattern's tests, none is stopped. */
  readonly watchdog?: Watchdog;
  /** Runs a job once the messages that have come are read. By default, at the end of the tick. */
  readonly defer?: (job: () => void) => void;
}

const UNWATCHED: Watchdog = (job) => (job(), true);

/**
 * Runs patterns for the server at the other end of `scope`: each event as its sender, and outputs
 * on demand.
 */
export class ServingRuntime {
  readonly #port: WorkerPort<FromRuntime, ToRuntime>;
  readonly #options: ServingOptions;
  readonly #clock: ScopedClock;
  #activity!: Activity;
  #offences: Offences | undefined;
  #generation: Generation | undefined;
  #sender!: Sender;
  #mailboxKey = "";
  #closed = false;

  constructor(scope: Port, options: ServingOptions) {
    this.#options = options;
    this.#clock = new ScopedClock(options.clock ?? systemClock);
    checkPatterns(options.patterns);
    this.#port = new WorkerPort(scope, {
      receive: (batch) => batch.forEach((message) => this.#hear(message)),
      inParts: true,
    });
    this.#port.addEventListener(
      "message",
      (event) => this.#activity = new Activity((event as MessageEvent).data),
    );
    this.#port.send(["ready"]);
  }

  close(): void {
    this.#closed = true;
    this.#generation?.end();
    this.#clock.stop();
  }

  #hear(message: ToRuntime): void {
    if (this.#closed) return;
    if (message[0] === "start") return this.#start(message[1]);
    if (message[0] === "ping") return this.#port.send(["pong"]);
    const generation = this.#generation;
    // After a stop, the server sends all that is still wanted to the next generation.
    if (!generation || generation.ended) return;
    switch (message[0]) {
      case "piece":
        return generation.receive(message[1], message[2]);
      case "closed":
        return generation.receive(message[1]);
      case "sender":
        this.#mailboxKey = mailboxKeyOf(message[1]);
        return void (this.#sender = message[1]);
      case "event":
        return generation.deliver(this.#mailboxKey, {
          sender: this.#sender,
          n: message[1],
          resent: message[2],
          seed: message[3].seed,
          calls: message[3].calls,
          anchors: message[3].anchors,
          level: message[4],
          stamp: message[5],
        });
      case "demand":
        return generation.derivations.demand(message[1], message[2]);
      case "release":
        return generation.derivations.release(message[1]);
      case "fence":
        return void generation.derivations.fence(message[1]);
    }
  }

  #start(settings: ServingSettings): void {
    const { patterns, newSpaceKey, defer, watchdog = UNWATCHED } = this.#options;
    this.#generation?.end();
    this.#port.send(["started"]);
    this.#generation = new Generation({
      settings,
      patterns,
      newSpaceKey,
      watchdog,
      defer,
      clock: this.#clock,
      activity: this.#activity,
      offences: this.#offences ??= new Offences(this.#clock, settings.handler),
      send: (message) => this.#port.send(message),
    });
  }
}
