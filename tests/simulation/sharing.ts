import type { DID, InviteOptions, Level, NewInvite } from "../../mod.ts";
import type { Clock } from "../../protocol/async/clock.ts";
import type { AccessEntry, Changes } from "../../storage/server/store/store.ts";
import { pick } from "../support/mutate.ts";
import { track } from "../support/observe.ts";
import { watchSpaces } from "./access/shown_levels.ts";
import type { Checker } from "./checker.ts";
import type { Entry } from "./model.ts";
import type { Stage } from "./workload.ts";

const RANKS = [null, "READ", "WRITE", "OWNER"];
const rank = (level: string | null = null) => RANKS.indexOf(level);

/** An invite that is durable, as the checks see it. */
interface Offer {
  readonly by: DID;
  readonly level: Level;
  readonly expires: number;
  left: number;
  /** Why it must admit nobody any more. */
  dead?: string;
  /** Those who were revoked or lowered after it was made. */
  readonly barred: Set<string>;
}

interface Books {
  readonly history: AccessEntry[];
  readonly entries: Map<string, AccessEntry>;
  readonly offers: Map<string, Offer>;
}

/** Invites and grants that end: the work that makes them, and the rules that they must keep. */
export class Sharing {
  readonly #checker: Checker;
  readonly #clock: Clock & { skew: number };
  readonly #books = new Map<DID, Books>();
  readonly #invites: (NewInvite & { space: DID })[] = [];
  /** When each write was asked for, unless the wall clock has jumped since. */
  readonly #asked = new Map<string, { at: number; skew: number }>();

  constructor(checker: Checker, clock: Clock & { skew: number }) {
    this.#checker = checker;
    this.#clock = clock;
  }

  /** Has someone share. Returns what they did. */
  act({ random, checker, people, spaces }: Stage): string {
    const kind = pick(random, ["invite", "invite", "accept", "accept", "lend", "withdraw", "push"]);
    const invite = pick(random, this.#invites.slice(-3));
    const space = pick(random, spaces);
    const person = pick(random, kind === "accept" ? people.slice(2) : people.slice(0, 3));
    const { client, did: by } = person;
    const soon = () => Math.floor(this.#clock.now() + pick(random, [30, 300, 3_000, 9_000]));
    const level = pick<Level>(random, ["READ", "WRITE", "WRITE", "OWNER"]);
    const what = `client ${people.indexOf(person)} ${kind}`;
    if (kind === "lend") {
      const { did } = pick(random, people.slice(1));
      checker.call(
        what,
        client.grantSpaceAccess(space, did, level === "OWNER" ? "WRITE" : level, { until: soon() }),
      );
    } else if (kind === "push") {
      const token = checker.newToken(space);
      this.#asked.set(token, { at: this.#clock.now(), skew: this.#clock.skew });
      const pushed = client.cell<Entry[]>(space, "log").push({ token, by });
      checker.call(what, pushed, { space, token, person });
    } else if (kind === "invite" || !invite) {
      const [expires, accessUntil] = [0.3, 0.5].map((odds) => random() < odds ? soon() : undefined);
      const terms: InviteOptions = {
        level,
        uses: pick(random, [1, 1, 2]),
        expires,
        accessUntil: level === "OWNER" ? undefined : accessUntil,
      };
      const made = client.createInvite(space, terms);
      checker.call(what, made.then((invite) => this.#invites.push({ ...invite, space })));
    } else if (kind === "accept") {
      const racers = random() < 0.5 ? people.slice(2) : [person];
      for (const { client } of racers) checker.call(what, client.acceptInvite(invite.token));
    } else {
      const withdrawn = client.withdrawInvite(invite.space, invite.id).then(() => {
        this.#booksOf(invite.space).offers.get(invite.id)!.dead = "was withdrawn";
      });
      checker.call(what, withdrawn);
    }
    return what;
  }

  durable({ documents, access = [] }: Changes): void {
    const used = new Map<DID, string>();
    for (const { space, key, patch } of documents) {
      if (key === ":log") {
        this.#checkOrder(
          space,
          patch.flatMap((op) => op[0] === "push" ? op[2] : []) as never,
        );
      }
      if (key !== "!terms") continue;
      for (const [kind, path] of patch) if (kind === "increment") used.set(space, `${path[1]}`);
    }
    for (const entry of access) this.#record(entry, used.get(entry.space));
    // Last, so that a revoke whose place in the group is not known counts as earlier.
    for (const { space, key, patch } of documents) {
      for (const [kind, path, value] of key === "!terms" ? patch : []) {
        if (kind !== "set" || path[0] !== "invites" || path.length !== 2) continue;
        const made = value as unknown as Offer & { uses: number };
        this.#booksOf(space).offers.set(`${path[1]}`, {
          ...made,
          left: made.uses,
          barred: new Set(),
        });
      }
    }
  }

  /** Follows each person's spaces from now on. Call what it returns once the faults have stopped. */
  watch({ people, spaces }: Stage, idle: () => Promise<void>): () => Promise<void> {
    const { fail } = this.#checker;
    for (const person of people) watchSpaces(this.#checker, person);
    return async () => {
      const { now } = this.#checker.access;
      for (const space of spaces.filter((space) => now.has(space))) {
        const { entries, history } = this.#booksOf(space);
        const standing = [...entries.values()].filter(({ level }) => level);
        if (standing.some(({ until }) => until && until < this.#clock.now())) {
          fail(3, "a grant has outlived its end");
        }
        const owner = people.find(({ did }) => now.allows(space, did, "OWNER"));
        // A child's last owner can leave it.
        if (!owner && now.parentOf(space)) continue;
        if (!owner) return fail(4, "a space has no owner");
        let shown: string[] | undefined;
        track(
          owner.client.accessHistory(space, { limit: 1_000 }).then(({ items }) =>
            shown = items.map(({ principal, level, cause }) => `${principal} ${level} ${cause}`)
          ),
        );
        await idle();
        const logged = history.map(({ grantee, level, cause }) => `${grantee} ${level} ${cause}`);
        if (`${shown}` !== `${logged.toReversed()}`) fail(6, "a history is wrong");
      }
    };
  }

  #booksOf(space: DID): Books {
    if (!this.#books.has(space)) {
      this.#books.set(space, { history: [], entries: new Map(), offers: new Map() });
    }
    return this.#books.get(space)!;
  }

  /** A write that was asked for after a grant's end must come after its revoke, if its space depends on that list. */
  #checkOrder(space: DID, writes: Entry[]): void {
    const { now } = this.#checker.access;
    const sources = new Set([space]);
    for (const at of sources) {
      for (const source of [...now.lineOf(at), ...now.groupsOn(at)]) sources.add(source);
    }
    const entries = [...this.#books].filter(([at]) => sources.has(at))
      .flatMap(([, { entries }]) => [...entries.values()]);
    for (const { token } of writes) {
      const asked = this.#asked.get(token);
      if (asked?.skew !== this.#clock.skew) continue;
      for (const { until } of entries) {
        if (until && until < asked.at) this.#checker.fail(2, `${token} got ahead of an expiry`);
      }
    }
  }

  #record(entry: AccessEntry, invite: string | undefined): void {
    const { fail } = this.#checker;
    const { history, entries, offers } = this.#booksOf(entry.space);
    const { grantee, level, cause, at } = entry;
    const before = entries.get(grantee);
    this.#checker.count(`access by ${cause}`);
    // The clock may have jumped back between the decision and its stamp.
    if (cause === "expiry" && !this.#clock.skew && !(before?.until && before.until <= at!)) {
      fail(5, "a grant ended before its time");
    }
    if (cause === "invite") {
      const offer = offers.get(invite!)!;
      if (offer.left-- === 0) fail(6, "an invite was used too often");
      if (offer.dead) fail(2, `an invite that ${offer.dead} was accepted`);
      if (offer.expires < at!) fail(2, "an invite that had expired was accepted");
      if (offer.barred.has(grantee)) fail(2, "an invite undid a later revoke");
      if (rank(level) !== Math.max(rank(before?.level), rank(offer.level))) {
        fail(2, `an invite for ${offer.level} took ${before?.level} to ${level}`);
      }
    }
    for (const offer of level && rank(level) >= rank(before?.level) ? [] : offers.values()) {
      offer.barred.add(grantee);
      if (
        offer.by === grantee && before?.level === "OWNER"
      ) {
        offer.dead = "lost its maker";
      }
    }
    entries.set(grantee, entry);
    history.push(entry);
  }
}
