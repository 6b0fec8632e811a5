import type { Clock, Timer } from "../../protocol/async/clock.ts";
import { ScopedClock } from "../../protocol/async/scoped_clock.ts";
import { ConnectionError } from "../../protocol/errors/errors.ts";
import type { Signer } from "../../protocol/identity/identity.ts";
import type { FromRuntime, HeldEvent, Sender } from "../../protocol/threads/serving_messages.ts";
import { MemoryClient } from "../../storage/client/memory_client.ts";
import type { Socket, SocketEvents } from "../../storage/client/transport.ts";
import { StorageManager } from "../../storage/replica/storage_manager.ts";
import { restoreDate } from "../../protocol/schema/generated.ts";
import { forgetFrames } from "../cells/frame.ts";
import { ListLengths } from "../documents/list_lengths.ts";
import { forgetRunningActions } from "../graph/graph.ts";
import type { Shared } from "./actor_storage.ts";
import { Derivations } from "./derivations.ts";
import { Mailbox } from "./mailbox.ts";
import type { Suspect } from "./offences.ts";
import { OneShotMailboxes } from "./one_shot_mailboxes.ts";
import { ResidentDocuments } from "./resident_documents.ts";
import { TimeShare, type Watchdog } from "./time_share.ts";
import type { Activity } from "../../protocol/threads/activity.ts";

/**
 * A mailbox holds every piece and space that it has used, so it is replaced after this many `park`
 * periods.
 */
const MAILBOX_PERIODS = 10;

interface Parkable {
  readonly mailbox: Mailbox | OneShotMailboxes;
  used: boolean;
  periods: number;
}

interface GenerationOptions extends Pick<Shared, "settings" | "patterns" | "offences"> {
  readonly clock: Clock;
  readonly activity: Activity;
  readonly watchdog: Watchdog;
  readonly defer: ((job: () => void) => void) | undefined;
  readonly newSpaceKey: (() => Promise<Signer>) | undefined;
  send(message: FromRuntime): void;
}

/**
 * The signer for one of the runtime's roles. The server vouches for its own runtime, so the
 * signature is empty. Each role has its own session in a space.
 */
const roleOf = (name: string): Signer => ({
  did: `did:postern:${name}`,
  sign: () => Promise.resolve(new Uint8Array()),
});

/** Names a sender's mailbox. A principal's HTTP requests to a space are parked together. */
export function mailboxKeyOf({ space, actor, isOneShot }: Sender): string {
  return `${space} ${isOneShot ? actor.principal : actor.key}`;
}

/** Connections are numbered across generations, so that none takes what was sent to an earlier one. */
let connections = 0;

/**
 * All that a serving runtime has under way, from one `start` to the next: its connection, replicas,
 * mailboxes and outputs. Code that is stopped midway may leave any of them half changed, so a stop
 * ends the generation.
 */
export class Generation {
  readonly derivations: Derivations;
  readonly #options: GenerationOptions;
  readonly #clock: ScopedClock;
  readonly #shared: Shared;
  readonly #mailboxes = new Map<string, Parkable>();
  #connection: { readonly id: number; readonly events: SocketEvents } | undefined;
  #parking: Timer | undefined;
  #ended = false;

  constructor(options: GenerationOptions) {
    const { settings, patterns, offences, activity, watchdog, defer, newSpaceKey } = options;
    const clock = this.#clock = new ScopedClock(options.clock);
    this.#options = options;
    const client = new MemoryClient({
      transport: { canReset: true, dial: (events) => this.#dial(events) },
      clock,
      backoff: { initial: 10, max: 1_000 },
    });
    const [eager, confirmed] = ["effects", "values"].map((role) =>
      new StorageManager({ client, signer: roleOf(role), newSpaceKey })
    );
    const stopped = (suspect?: Suspect) => this.#stopped(suspect);
    const time = new TimeShare({
      clock,
      limit: settings.handler,
      watchdog,
      defer,
      activity,
      stopped,
    });
    this.#shared = {
      eager,
      confirmed,
      settings,
      patterns,
      clock,
      time,
      offences,
      listLengths: new ListLengths(),
      resident: new ResidentDocuments(settings.resident),
      reportCrash: (crash) => this.#send(["threw", crash]),
    };
    this.derivations = new Derivations(this.#shared, this.#send);
  }

  get ended(): boolean {
    return this.#ended;
  }

  /**
   * Cuts the generation off from its messages, timers and jobs, so that nothing which it has begun
   * has any further effect. It closes nothing, since that would run code on half-changed state.
   */
  end(): void {
    this.#ended = true;
    this.#clock.stop();
    this.#shared.time.end();
  }

  /** Takes a chunk that the server has sent on a connection, or with none, that connection's end. */
  receive(connection: number, chunk?: string): void {
    if (connection !== this.#connection?.id) return;
    const { events } = this.#connection;
    if (chunk !== undefined) events.message(chunk);
    else events.closed(new ConnectionError("The server hung up", { retriable: true }));
  }

  /** Puts an event in its mailbox. `key` is `mailboxKeyOf` its sender. */
  deliver(key: string, event: HeldEvent): void {
    let entry = this.#mailboxes.get(key);
    if (!entry) {
      const mailbox = event.sender.isOneShot
        ? new OneShotMailboxes(this.#shared)
        : new Mailbox(this.#shared, event.sender);
      entry = { mailbox, used: true, periods: 0 };
      this.#mailboxes.set(key, entry);
    }
    entry.used = true;
    entry.mailbox.add(event);
    this.#parkLater();
  }

  readonly #send = (message: FromRuntime): void => {
    if (!this.#ended) this.#options.send(message);
  };

  #dial(events: SocketEvents): Socket {
    const { id } = this.#connection = { id: ++connections, events };
    this.#send(["dial", id]);
    return {
      send: (chunk) => this.#send(["piece", id, chunk]),
      close: () => this.#send(["hang up", id]),
    };
  }

  #stopped(suspect: Suspect | undefined): void {
    const { activity, offences, send } = this.#options;
    this.end();
    // The `finally` blocks that would have restored these did not run.
    forgetFrames();
    forgetRunningActions();
    restoreDate();
    activity.clear();
    send([
      "stopped",
      suspect
        ? {
          work: suspect.work,
          principal: suspect.principal,
          error: offences.record(suspect),
          demand: "demand" in suspect ? suspect.demand : undefined,
        }
        : null,
    ]);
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
}
