import type { Work } from "../../../protocol/threads/activity.ts";
import type { Clock } from "../../../protocol/async/clock.ts";
import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import { ValidationError } from "../../../protocol/errors/errors.ts";
import { Fifo } from "../../../protocol/util/fifo.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type {
  Demand,
  ServedOutput,
  ToRuntime,
} from "../../../protocol/threads/serving_messages.ts";
import type { Peer, Session } from "../sessions/session.ts";
import { View } from "../views/view.ts";
import type { ViewSource } from "../views/views.ts";

/** A piece's value as the serving runtime derives it for one client. */
class OutputView extends View {
  readonly demand: Demand;
  protected readonly stop: () => void;

  constructor(demand: Demand, stop: () => void) {
    super();
    this.demand = demand;
    this.stop = stop;
  }
}

/** An output that the server itself asks for. It has no watchers, and ends with its first value. */
class FirstOutput extends OutputView {
  readonly first = Promise.withResolvers<ServedOutput>();

  override show([[, , output]]: Patch): void {
    this.first.resolve(output as ServedOutput);
  }

  override fail(error: ErrorData): void {
    this.first.resolve({ error });
  }
}

/** The values that clients watch and the serving runtime derives. */
export class Outputs implements ViewSource {
  readonly #clock: Clock;
  readonly #send: (message: ToRuntime) => void;
  readonly #views = new Map<number, OutputView>();
  /** For each connection, its outputs and its fences that are under way. */
  readonly #interest = new WeakMap<Peer, { readonly client: number; count: number }>();
  /** The unanswered fences of each client that has any. */
  readonly #fences = new Map<number, Fifo<() => void>>();
  #count = 0;
  #failure: ErrorData | undefined;

  constructor(clock: Clock, send: (message: ToRuntime) => void) {
    this.#clock = clock;
    this.#send = send;
  }

  audienceOf({ actor }: Session): string {
    return actor.key;
  }

  open({ space, actor, peer }: Session, [piece, output]: readonly Json[]): View {
    if (typeof piece !== "string" || typeof output !== "string" || peer.isServing) {
      throw new ValidationError("An output is named by a piece's id and its own name", {
        code: "view",
      });
    }
    const id = ++this.#count;
    const interest = this.#interest.get(peer) ?? { client: id, count: 0 };
    this.#interest.set(peer, interest);
    const view = new OutputView({ client: interest.client, space, actor, piece, output }, () => {
      interest.count--;
      this.#release(id);
    });
    this.#views.set(id, view);
    interest.count++;
    this.#demand(id, view);
    return view;
  }

  /** One value of an output. The caller must have checked that the actor may read the space. */
  once(demand: Omit<Demand, "client">): Promise<ServedOutput> {
    const id = ++this.#count;
    const release = () => this.#release(id);
    const view = new FirstOutput({ ...demand, client: id }, release);
    this.#views.set(id, view);
    this.#demand(id, view);
    return view.first.promise.finally(release);
  }

  /** Calls back, in order, once the outputs that a connection watches show what is committed now. */
  whenCurrent(peer: Peer, callback: () => void): void {
    const interest = this.#interest.get(peer);
    if (this.#failure || !interest?.count) return callback();
    interest.count++;
    const fences = this.#fences.get(interest.client) ?? new Fifo();
    this.#fences.set(interest.client, fences);
    fences.push(() => {
      interest.count--;
      callback();
    });
    this.#send(["fence", interest.client]);
  }

  changed(id: number, patch: Patch): void {
    this.#views.get(id)?.show(patch, this.#clock.token(9));
  }

  fenced(client: number): void {
    const fences = this.#fences.get(client)!;
    if (fences.size === 1) this.#fences.delete(client);
    fences.shift()!();
  }

  /** With a failure, every output shows that. Without, each is demanded of a runtime that has started afresh. */
  setFailure(failure: ErrorData | undefined): void {
    this.#failure = failure;
    for (const [id, view] of this.#views) this.#demand(id, view);
    for (const [client, fences] of this.#fences) {
      for (let left = fences.size; left > 0; left--) {
        if (failure) this.fenced(client);
        else this.#send(["fence", client]);
      }
    }
  }

  /** Ends the watches of one demand, so that it is derived again only when its client asks anew. */
  fail(id: number, error: ErrorData): void {
    this.#views.get(id)?.fail(error);
    this.#views.delete(id);
  }

  /** As `fail`, for every client that watches an output. */
  refuse({ space, piece, name }: Work, error: ErrorData): void {
    for (const [id, { demand }] of this.#views) {
      if (demand.space === space && demand.piece === piece && demand.output === name) {
        this.fail(id, error);
      }
    }
  }

  #release(id: number): void {
    this.#views.delete(id);
    if (!this.#failure) this.#send(["release", id]);
  }

  #demand(id: number, { demand }: OutputView): void {
    if (!this.#failure) return this.#send(["demand", id, demand]);
    const output: ServedOutput = { error: this.#failure };
    this.changed(id, [["set", [], output as Json]]);
  }
}
