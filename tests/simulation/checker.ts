import { type DID, PosternError } from "../../mod.ts";
import type { Changes } from "../../storage/server/store/store.ts";
import { track } from "../support/observe.ts";
import type { Person } from "../support/world.ts";
import type { Ledger } from "./ledger.ts";
import { type Entry, SpaceModel } from "./model.ts";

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
}

export interface Call {
  readonly what: string;
  readonly fate: ReturnType<typeof track>;
  readonly write?: Write;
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
  readonly #principals: string[];
  readonly #models = new Map<DID, SpaceModel>();
  readonly #spaceOfToken = new Map<string, DID>();
  readonly #acknowledged = new Map<DID, number>();
  /** For each entry, which write to the store it was in. */
  readonly #groups = new Map<Entry, number>();
  readonly #happened = new Set<string>();
  readonly #lastChecks: (() => void)[] = [];

  constructor(principals: string[]) {
    this.#principals = principals;
  }

  readonly fail = (promise: number, what: string): void => {
    this.violations.push(`promise ${promise}: ${what}`);
  };

  count(what: string): void {
    this.seen[what] = (this.seen[what] ?? 0) + 1;
  }

  model(space: DID): SpaceModel {
    if (!this.#models.has(space)) {
      this.#models.set(space, new SpaceModel(this.#principals, this.fail));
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

  durable({ documents }: Changes): void {
    const group = this.#groups.size;
    for (const [space, changed] of Map.groupBy(documents, ({ space }) => space)) {
      const model = this.model(space);
      const before = model.log.length;
      model.apply(changed);
      for (const entry of model.log.slice(before)) this.#groups.set(entry, group);
    }
  }

  groupOf(entry: Entry): number {
    return this.#groups.get(entry)!;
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
    const call = { what, fate: track(promise), write };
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

  /** Checks all that a person's host shows of a space. */
  watch({ client, storage, did }: Person, space: DID): void {
    const [log, counter] = [
      client.cell<Entry[]>(space, "log"),
      client.cell<number>(space, "counter"),
    ];
    const level = client.spaceAccess(space);
    const model = this.model(space);
    let [losses, lost, was] = [0, false, "loading"];
    level.subscribe(() => {});
    counter.subscribe(() => {});
    log.subscribe((state) => {
      if (client.connection.state.status === "closed") return;
      if (state.status === "absent" || state.status === "failed") {
        this.fail(1, `the log is ${state.status}`);
      }
      if (state.status === "loading" && was !== "loading") {
        this.fail(5, "a copy was dropped without a denial");
      }
      was = state.status;
      if (state.status !== "ready") return;
      const tokens = state.value.map(({ token }) => token);
      if (new Set(tokens).size < tokens.length) this.fail(6, "a write shows twice");
      if (state.pending) return;
      if (tokens.some((token, i) => model.log[i]?.token !== token)) {
        this.fail(6, "a confirmed copy is not a prefix of the log");
      }
      const other = counter.state;
      const counted = state.value.filter(({ saw }) => saw !== undefined).length;
      if (other.status === "ready" && !other.pending && other.value !== counted) {
        this.fail(6, "half of a commit shows");
      }
    });
    client.addEventListener("spaceaccesslost", (event) => {
      if (event.space !== space) return;
      this.count("access lost");
      if (++losses > model.spellsOut(did) || lost) {
        this.fail(5, "a loss of access was reported without a revoke");
      }
      lost = true;
      if (
        log.state.status !== "denied" || counter.state.status !== "denied" || level.state !== "none"
      ) {
        this.fail(3, "a handle does not show the denial");
      }
    });
    client.addEventListener("spaceaccessrestored", (event) => {
      if (event.space !== space) return;
      this.count("access restored");
      if (!lost || log.state.status !== "ready") this.fail(4, "a restored space is not ready");
      lost = false;
    });
    storage.subscribeSpaceAccessLoss((denied) => {
      if (denied === space && storage.find(space)!.find(":log")!.value !== undefined) {
        this.fail(3, "the replica kept a revoked document");
      }
    });
  }

  /** Once the faults have stopped. */
  finish(people: Person[], spaces: DID[]): void {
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
      if (error?.code === "stalled" && !write.away && this.isDurable(write)) {
        this.fail(6, `${write.token} was applied in its own space and reported as stalled`);
      }
    }
    for (const { client, did } of people) {
      const { status, error, pendingWrites } = client.connection.state;
      if (status !== "online" || error || pendingWrites) {
        this.fail(7, `a client is still ${status} ${error}`);
      }
      for (const space of spaces) this.#checkAgreement(client, did, space);
    }
  }

  #checkAgreement(client: Person["client"], did: DID, space: DID): void {
    const model = this.model(space);
    const level = model.levelOf(did).replace("NONE", "none");
    const [log, counter] = ["log", "counter"].map((id) => client.cell(space, id).state);
    if (level === "none" && log.status !== "denied") {
      return this.fail(3, "a revoked client was not denied");
    }
    if (level !== "none" && log.status === "denied") return this.fail(4, "a grant did not heal");
    if (client.spaceAccess(space).state !== level) this.fail(3, "a live level is wrong");
    if (level === "none") return;
    const expected = [model.log, model.counter]
      .map((value) => ({ status: "ready", value, stale: false, pending: false }));
    if (JSON.stringify([log, counter]) !== JSON.stringify(expected)) {
      this.fail(6, "a replica does not agree");
    }
  }
}
