import type { Clock } from "../../protocol/async/clock.ts";
import { callSafely } from "../../protocol/async/listeners.ts";
import { patched } from "../../protocol/json/draft.ts";
import { fromErrorData } from "../../protocol/errors/error_data.ts";
import {
  ClosedError,
  type PosternError,
  quote,
  ValidationError,
} from "../../protocol/errors/errors.ts";
import type { Mounted, RenderOperation } from "../../protocol/pieces/render_messages.ts";
import { toEnvelope, type WorkerEvent } from "../../protocol/threads/worker_messages.ts";
import { LiveConnection } from "../live/connection_state.ts";
import { SpaceAccessEvent } from "../live/events.ts";
import type { HostLogin } from "./login.ts";
import { Mirror } from "../mirror/mirror.ts";
import type { DerivedEntry, DocumentEntry, Entry } from "../mirror/mirror_space.ts";
import { Retries } from "../bridge/retries.ts";
import { Transactions } from "../writes/transactions.ts";
import { WorkerLink } from "../bridge/worker_bridge.ts";
import { Writes } from "../writes/writes.ts";

/** Where a mount's operations go. */
interface Surface {
  apply(operations: readonly RenderOperation[]): void;
  clear(): void;
}

export const cores: WeakMap<object, Core> = new WeakMap();

/** For Postern's other entry points, which are given a client. */
export function coreOf(client: object): Core {
  const core = cores.get(client);
  if (core) return core;
  throw new ValidationError(`The client must be a RuntimeClient: got ${quote(client)}`, {
    code: "option",
  });
}

/** What a client and its handles share. It applies the worker's events to the host's state. */
export class Core {
  readonly link: WorkerLink;
  /** Set if the client acts for a login. */
  login: HostLogin | undefined;
  readonly mirror: Mirror = new Mirror((command) => this.link.send(command));
  readonly connection = new LiveConnection();
  readonly writes: Writes;
  readonly transactions: Transactions = new Transactions(this);
  readonly retries: Retries = new Retries(this);
  readonly #views = new Map<number, Surface>();
  readonly #announce: (event: Event) => boolean;
  /** Writers to tell once the listeners have seen the new state. */
  #outcomes: (() => void)[] = [];

  constructor(worker: Worker, clock: Clock, announce: (event: Event) => boolean) {
    this.#announce = announce;
    this.writes = new Writes(this.mirror, this.connection, announce);
    this.link = new WorkerLink(worker, clock, {
      events: (batch) => {
        for (const event of batch) this.#apply(event);
        this.#publish();
      },
      died: (error) => this.end("failed", error),
    });
  }

  /** Has the worker render into `surface`, until that is stopped or the client ends. */
  addView(what: Mounted, surface: Surface): { id: number; stop(): void } {
    const id = this.mirror.newId();
    this.#views.set(id, surface);
    this.link.send(["mount", id, what]);
    const stop = () => {
      if (!this.#views.delete(id)) return;
      this.link.send(["unwatch", id]);
      surface.clear();
    };
    return { id, stop };
  }

  end(status: "failed" | "closed", error: PosternError): void {
    if (this.connection.state.status === "closed") return;
    this.link.stop(error);
    this.login?.close();
    for (const surface of this.#views.values()) surface.clear();
    this.#views.clear();
    this.mirror.end(error);
    this.connection.setLink(status === "failed" ? { status, error } : { status });
  }

  #apply(event: WorkerEvent): void {
    const { mirror } = this;
    switch (event[0]) {
      case "pong":
        return;
      case "token":
        return void toEnvelope(() => this.login!.token(event[2])).then((token) =>
          this.link.send(["token", event[1], token])
        );
      case "render":
        return callSafely(() => this.#views.get(event[1])?.apply(event[2]));
      case "room":
        return mirror.fitIdleInto(event[1]);
      case "link": {
        const [, status, error] = event;
        if (status === "closed") return this.end(status, new ClosedError("The client was closed"));
        this.#publish();
        return this.connection.setLink(
          error ? { status, error: fromErrorData(error) } : { status },
        );
      }
      case "space": {
        const space = mirror.spaceById(event[1]);
        return space && mirror.setStatus(space, event[2], event[3] && fromErrorData(event[3]));
      }
      case "news":
        this.#publish();
        return void this.#announce(new SpaceAccessEvent(event[1], event[2]));
      case "retrying":
        return this.retries.began(event[1]);
      case "retried":
        return this.retries.ended(event[1]);
      case "applied":
      case "unapplied": {
        const applied = event[0] === "applied";
        const settle = mirror.settle(mirror.spaceById(event[1])!, applied ? event[2] : undefined);
        return void this.#outcomes.push(() =>
          settle(applied ? undefined : fromErrorData(event[2]))
        );
      }
      case "reply":
        return this.link.answer(event[1], event[2]);
      default: {
        // There is none if the watch was stopped while this was on its way.
        const entry = mirror.watched(event[1]);
        if (!entry) return;
        update(entry, event);
        mirror.changed(entry);
      }
    }
  }

  #publish(): void {
    this.mirror.notify();
    if (this.#outcomes.length === 0) return;
    const outcomes = this.#outcomes;
    this.#outcomes = [];
    for (const tell of outcomes) tell();
  }
}

type EntryEvent = Extract<WorkerEvent, { 0: "document" | "change" | "derived" | "failed" }>;

function update(entry: Entry, event: EntryEvent): void {
  entry.error = undefined;
  switch (event[0]) {
    case "document":
      return (entry as DocumentEntry).copy.load(event[2], event[3]);
    case "change":
      return (entry as DocumentEntry).copy.change(event[2], event[3]);
    case "derived": {
      const derived = entry as DerivedEntry;
      derived.phase = event[3];
      return void (derived.value = patched(derived.value, event[2]));
    }
    case "failed":
      entry.clear();
      entry.error = fromErrorData(event[2]);
  }
}
