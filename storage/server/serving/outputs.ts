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

/** The values that clients watch and the serving runtime derives. */
export class Outputs implements ViewSource {
  readonly #clock: Clock;
  readonly #send: (message: ToRuntime) => void;
  readonly #views = new Map<number, OutputView>();
  /** For each connection, its outputs and its fences that are under way. */
  readonly #interest = new WeakMap<Peer, { readonly client: number; count: number }>();
  readonly #fences = new Fifo<() => void>();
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
      this.#views.delete(id);
      interest.count--;
      if (!this.#failure) this.#send(["release", id]);
    });
    this.#views.set(id, view);
    interest.count++;
    this.#demand(id, view);
    return view;
  }

  /** Calls back, in order, once the outputs that a connection watches show what is committed now. */
  whenCurrent(peer: Peer, callback: () => void): void {
    const interest = this.#interest.get(peer);
    if (this.#failure || !interest?.count) return callback();
    interest.count++;
    this.#fences.push(() => {
      interest.count--;
      callback();
    });
    this.#send(["fence", interest.client]);
  }

  changed(id: number, patch: Patch): void {
    this.#views.get(id)?.show(patch, this.#clock.token(9));
  }

  fenced(): void {
    this.#fences.shift()!();
  }

  /** With a failure, every output shows that. Without, each is demanded of a runtime that has started afresh. */
  setFailure(failure: ErrorData | undefined): void {
    this.#failure = failure;
    for (const [id, view] of this.#views) this.#demand(id, view);
    while (this.#fences.size > 0) this.fenced();
  }

  /** Ends the watches of one output, so that it is derived again only when a client asks anew. */
  refuse({ space, piece, name }: Work, error: ErrorData): void {
    for (const view of this.#views.values()) {
      const { demand } = view;
      if (demand.space === space && demand.piece === piece && demand.output === name) {
        view.fail(error);
      }
    }
  }

  #demand(id: number, { demand }: OutputView): void {
    if (!this.#failure) return this.#send(["demand", id, demand]);
    const output: ServedOutput = { error: this.#failure };
    this.changed(id, [["set", [], output as Json]]);
  }
}
