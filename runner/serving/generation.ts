import type { Timer } from "../../protocol/async/clock.ts";
import type { Stop } from "../../protocol/async/listeners.ts";
import { diff } from "../../protocol/json/diff.ts";
import { toErrorData } from "../../protocol/errors/error_data.ts";
import type { Json } from "../../protocol/json/json.ts";
import type {
  Demand,
  FromRuntime,
  HeldEvent,
  ServedOutput,
} from "../../protocol/threads/serving_messages.ts";
import { sinkDerived } from "../pieces/output_sink.ts";
import { Runtime } from "../runtime.ts";
import { ActorStorage, type Shared } from "./actor_storage.ts";
import { Mailbox } from "./mailbox.ts";

/**
 * A mailbox holds every piece and space that it has used, so it is replaced after this many `park`
 * periods.
 */
const MAILBOX_PERIODS = 10;

interface Parkable {
  readonly mailbox: Mailbox;
  used: boolean;
  periods: number;
}

interface Demanded {
  stop: Stop;
  /** Brings the output up to date. Returns whether every document that it needs has loaded. */
  flush(): boolean;
  /**
   * If the output has failed and one of `clients` watches it, asks again for the documents that did
   * not load.
   */
  retryFor(clients: ReadonlySet<number>): void;
}

/** All that a serving runtime has under way, from one `start` to the next. */
export class Generation {
  readonly #shared: Shared;
  readonly #send: (message: FromRuntime) => void;
  readonly #mailboxes = new Map<string, Parkable>();
  readonly #demands = new Map<number, Demanded>();
  #fences = Promise.resolve();
  /**
   * The clients whose fences are waiting for `#answerFences`, which answers them all in one pass.
   */
  readonly #fencesDue: number[] = [];
  #parking: Timer | undefined;
  #ended = false;

  constructor(shared: Shared, send: (message: FromRuntime) => void) {
    this.#shared = shared;
    this.#send = (message) => this.#ended || send(message);
  }

  /** Ends the generation. No work that it has begun has any further effect. */
  end(): void {
    this.#ended = true;
    this.#parking?.cancel();
    for (const { mailbox } of this.#mailboxes.values()) mailbox.close();
    for (const { stop } of this.#demands.values()) stop();
    this.#demands.clear();
    this.#shared.eager.client.close();
  }

  /** Puts an event in its mailbox. `key` names the event's sender and space. */
  deliver(key: string, event: HeldEvent): void {
    let entry = this.#mailboxes.get(key);
    if (!entry) {
      entry = { mailbox: new Mailbox(this.#shared, event.sender), used: true, periods: 0 };
      this.#mailboxes.set(key, entry);
    }
    entry.used = true;
    entry.mailbox.add(event);
    this.#parkLater();
  }

  demand(id: number, { client, space, actor, piece, output }: Demand): void {
    const storage = new ActorStorage(this.#shared, { actor, admittedTo: space, purpose: "output" });
    const runtime = new Runtime(storage, this.#shared);
    const work = { space, piece, name: output };
    runtime.scheduler.around = (refresh) => this.#shared.activity.run(work, refresh);
    let sent: Json | undefined;
    let whole = false;
    const stop = sinkDerived(
      runtime,
      () => runtime.pieces.outputOf(space, piece, output),
      ({ phase, value, error }) => {
        whole = phase !== "loading" && phase !== "partial";
        if (!whole) return;
        const served: ServedOutput = phase === "failed"
          ? { error: toErrorData(error) }
          : phase === "absent"
          ? { absent: true }
          : value === undefined
          ? {}
          : { value };
        const patch = diff(sent, sent = served as Json);
        if (patch.length > 0) this.#send(["output", id, patch]);
      },
    );
    this.#demands.set(id, {
      retryFor: (clients) =>
        clients.has(client) && (sent as ServedOutput | undefined)?.error &&
        storage.open(space).repeatFailedLoads(),
      flush: () => (runtime.scheduler.flush(), whole),
      stop() {
        stop();
        runtime[Symbol.dispose]();
        storage.close();
      },
    });
  }

  release(id: number): void {
    this.#demands.get(id)!.stop();
    this.#demands.delete(id);
  }

  fence(client: number): void {
    if (this.#fencesDue.push(client) === 1) {
      this.#fences = this.#fences.then(() => this.#answerFences());
    }
  }

  /** A space is parked, and costs nothing, once it has neither a mailbox nor a demand. */
  #parkLater(): void {
    const { clock, settings } = this.#shared;
    this.#parking ??= clock.after(settings.park, () => {
      this.#parking = undefined;
      for (const [key, entry] of this.#mailboxes) {
        const isYoung = ++entry.periods < MAILBOX_PERIODS;
        if ((entry.used && isYoung) || entry.mailbox.busy) entry.used = false;
        else if (this.#mailboxes.delete(key)) entry.mailbox.close();
      }
      if (this.#mailboxes.size > 0) this.#parkLater();
    });
  }

  /**
   * Answers the fences that are due. An output that starts to load another document costs another
   * round trip.
   */
  async #answerFences(): Promise<void> {
    const due = this.#fencesDue.splice(0);
    const clients = new Set(due);
    // A client's next `get()` of a failed output sends a fence, so this is where the output is
    // retried.
    for (const demand of this.#demands.values()) demand.retryFor(clients);
    for (let round = 0; round < 8; round++) {
      await this.#shared.confirmed.client.barrier();
      if ([...this.#demands.values()].filter((demand) => !demand.flush()).length === 0) break;
    }
    for (let i = 0; i < due.length; i++) this.#send(["fenced"]);
  }
}
