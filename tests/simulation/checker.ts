import { type DID, PosternError } from "../../mod.ts";
import type { Changes } from "../../storage/server/store/store.ts";
import { track } from "../support/observe.ts";
import type { Person } from "../support/world.ts";
import type { AccessChange } from "./access/lists.ts";
import { Timeline } from "./access/timeline.ts";
import type { Ledger } from "./ledger.ts";
import { SpaceModel } from "./model.ts";

const TOKEN = /#t\d+#/g;
const PRIVATE = /#only (did:key:\w+)#/g;

export interface Write {
  readonly space: DID;
  readonly token: string;
  readonly person: Person;
  /** For a handler's call, the space of its piece. */
  readonly home?: DID;
  /** Whether it is the effect of an event in another space. */
  readonly away?: boolean;
  /** The other space whose access it changes first. */
  readonly shared?: DID;
  /** The id of the note that it must load before it can show. */
  readonly reads?: string;
  /** Whether it failed in a tab that may not have removed it from the store, so that another can deliver it. */
  mayStayOnDevice?: boolean;
}

/** A change to a list. Without `access` it is the space's deletion. */
export interface ListChange {
  readonly person: Person;
  readonly space: DID;
  readonly access?: AccessChange;
  readonly until?: number;
}

export interface Call {
  readonly what: string;
  readonly promise: Promise<unknown>;
  readonly fate: ReturnType<typeof track>;
  readonly write?: Write;
  change?: ListChange;
  /** The moment of the access lists at the call, and how many batches the store had taken. */
  readonly asked: { readonly moment: number; readonly batch: number };
  /** The moment of the access lists at the answer. */
  answered?: number;
  /** How many calls had been made when its writer first saw it. */
  shownAfter?: number;
}

/** Holds clients and the server to promises 1 to 7, and collects what the checks of promise 9 find. */
export class Checker {
  readonly violations: string[] = [];
  /** How often each interesting thing happened. */
  readonly seen: Record<string, number> = {};
  readonly calls: Call[] = [];
  /** Told of each write, in the same tick as its call. */
  onWrite?: (call: Call, write: Write) => void;
  readonly access: Timeline = new Timeline(this);
  readonly #models = new Map<DID, SpaceModel>();
  readonly #spaceOfToken = new Map<string, DID>();
  readonly #acknowledged = new Map<DID, number>();
  readonly #happened = new Set<string>();
  readonly #lastChecks: (() => void)[] = [];

  readonly fail = (promise: number, what: string): void => {
    this.violations.push(`promise ${promise}: ${what}`);
  };

  readonly count = (what: string): void => {
    this.seen[what] = (this.seen[what] ?? 0) + 1;
  };

  model(space: DID): SpaceModel {
    if (!this.#models.has(space)) {
      this.#models.set(space, new SpaceModel(space, this.access, this.fail));
    }
    return this.#models.get(space)!;
  }

  newToken(space: DID): string {
    const token = `#t${this.#spaceOfToken.size}#`;
    this.#spaceOfToken.set(token, space);
    return token;
  }

  /** A token for a write that leaves no entry in a log. `tap` passes it by. */
  newUnloggedToken(space: DID): string {
    return this.newToken(space).replace("t", "u");
  }

  durable(changes: Changes): void {
    const from = this.access.moment;
    const steps = this.access.apply(changes);
    for (const [space, documents] of Map.groupBy(changes.documents, ({ space }) => space)) {
      this.model(space).apply(documents, { from, steps: steps.filter((it) => it.space === space) });
    }
  }

  /** Which write to the store a durable write was in. */
  batchOf({ space, token }: Write): number {
    return this.model(space).batchOf(token);
  }

  isDurable({ space, token }: Pick<Write, "space" | "token">): boolean {
    return this.model(space).positions.has(token);
  }

  atTheEnd(check: () => void): void {
    this.#lastChecks.push(check);
  }

  checkSettled(otherwise: string): void {
    for (const { what, fate } of this.calls) {
      if (fate.status === "waiting") this.fail(7, `${what} ${otherwise}`);
    }
  }

  /** The length of a space's log at its last write that someone knows to be applied. */
  acknowledgedIn(space: DID): number {
    return this.#acknowledged.get(space) ?? 0;
  }

  /** Follows a call, which must settle in the end. */
  call(what: string, promise: Promise<unknown>, write?: Write): Call {
    const asked = { moment: this.access.moment, batch: this.access.batches };
    const call: Call = { what, promise, fate: track(promise), write, asked };
    const noteAnswer = () => call.answered = this.access.moment;
    promise.then(noteAnswer, noteAnswer);
    this.calls.push(call);
    if (!write) return call;
    this.onWrite?.(call, write);
    promise.then(() => {
      const position = this.model(write.space).positions.get(write.token);
      if (position === undefined) {
        return this.fail(6, `${write.token} was acknowledged and not durable`);
      }
      this.#acknowledged.set(write.space, Math.max(position + 1, this.acknowledgedIn(write.space)));
    }, () => {});
    return call;
  }

  /** Follows a call that changes a list and writes nothing. */
  change(what: string, promise: Promise<unknown>, change: ListChange): void {
    this.call(what, promise).change = change;
  }

  /** Checks the result of an event that counted. */
  returned(space: DID, token: string, saw: unknown): void {
    const { log, positions } = this.model(space);
    if (log[positions.get(token)!]?.saw !== saw) {
      this.fail(6, `${token} returned what another run of its handler saw`);
    }
  }

  /** Notes something that can happen only once. */
  once(what: string): void {
    if (this.#happened.has(what)) this.fail(6, `${what} happened twice`);
    this.#happened.add(what);
  }

  /** Checks a ledger's value, which the server derives for a person who lacks the pattern. */
  watchSummary({ client, did }: Person, space: DID, { echoes }: { echoes: boolean }): void {
    const { summary } = client.piece<typeof Ledger>(space).outputs;
    const model = this.model(space);
    summary.subscribe((state) => {
      if (state.status !== "ready" || echoes) return;
      this.count("served value");
      if (state.value.log?.some(({ token }, i) => model.log[i]?.token !== token)) {
        this.fail(6, "a served value is not a prefix of the log");
      }
    });
    this.atTheEnd(() => {
      const { state } = summary;
      const level = model.levelOf(did);
      const agrees = state.status === "ready"
        ? state.value.level === level && state.value.log?.length === model.log.length
        : state.status === "denied" && level === "NONE";
      if (!agrees) this.fail(6, `a piece's value is ${state.status} and does not agree`);
    });
  }

  /** Checks every byte that the server sends to a person. */
  tap({ link, did }: Person): void {
    link.onReply = (text) => {
      if (text.includes("ConflictError")) this.count("conflict");
      for (const [token] of text.matchAll(TOKEN)) {
        if (this.model(this.#spaceOfToken.get(token)!).mayHaveSeen(did, token)) continue;
        this.fail(2, `${token} was sent to a principal who had no access at or after its commit`);
      }
      for (const [, owner] of text.matchAll(PRIVATE)) {
        if (owner !== did) this.fail(2, "a user's own document was sent to another");
      }
    };
  }

  /** Once the faults have stopped. */
  finish(people: Person[]): void {
    for (const check of this.#lastChecks) check();
    this.checkSettled("never settled");
    for (const { what, fate: { status, error }, write } of this.calls) {
      if (
        status === "rejected" && !(error instanceof PosternError && error.name !== "PosternError")
      ) {
        this.fail(1, `${what} failed with the untyped ${error}`);
      }
      if (!write || status === "waiting") continue;
      const outcome = error ? error.outcome : "applied";
      this.count(`write ${outcome}`);
      if (["stalled", "expired"].includes(error?.code)) this.count(`${error.code} ${outcome}`);
      if (error && !(error.input && outcome)) {
        this.fail(6, `${what} failed without its outcome and input`);
      }
      if (["rejected", "partial"].includes(outcome) && this.isDurable(write)) {
        this.fail(6, `${what} was applied and reported as ${outcome}, with ${error}`);
      }
      if (
        error?.code === "stalled" && !write.away && !write.mayStayOnDevice && this.isDurable(write)
      ) {
        this.fail(6, `${write.token} was applied in its own space and reported as stalled`);
      }
    }
    for (const { client } of people) {
      const { status, error, pendingWrites } = client.connection.state;
      if (status !== "online" || error || pendingWrites) {
        this.fail(7, `a client is still ${status} ${error}`);
      }
    }
  }
}
