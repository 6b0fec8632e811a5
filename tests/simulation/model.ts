import type { Remark } from "./ledger.ts";
import type { DID } from "../../mod.ts";
import type { Changes } from "../../storage/server/store/store.ts";
import type { AccessChange, Lists } from "./access/lists.ts";
import { LIST_KEY, type Step, type Timeline } from "./access/timeline.ts";

/** What every simulated write appends to its space's "log" document, along with its other effects. */
export interface Entry {
  token: string;
  by: string;
  /** The counter's value that a read-and-write saw. */
  saw?: number;
  /** The log's length that an `update` saw. */
  after?: number;
  /** The change to the access list that is in the same commit. */
  access?: AccessChange;
  /** What the same commit does to the collection of notes. */
  note?: Change;
  /** It is in a write that the server must not take. */
  forbidden?: true;
}

/** An edit adds its write's token to the item's `tokens`. */
export type Change = [kind: "add" | "edit" | "remove", id: string];

/** The notes that a log leads to, each with its tokens. */
export function notesAfter(log: readonly Entry[]): Map<string, string[]> {
  const items = new Map<string, string[]>();
  for (const { token, note: change } of log) {
    if (!change) continue;
    const [kind, id] = change;
    if (kind === "add") items.set(id, [token]);
    else if (kind === "edit") items.get(id)?.push(token);
    else items.delete(id);
  }
  return items;
}

/** Tokens are numbered in the order in which they are made. */
export const numberOf = (token: string): number => Number(token.slice(2, -1));

/** What one space holds, worked out from the patches that became durable. It shares no code with the server. */
export class SpaceModel {
  readonly log: Entry[] = [];
  readonly positions = new Map<string, number>();
  /** The keys of the documents that have been written. */
  readonly documents = new Set<string>();
  /** The tokens that the handler for readers has stored. */
  readonly remarks = new Set<string>();
  counter = 0;
  /** For each token, its batch, and the earliest moment of the access lists at which it may have been there. */
  readonly #landings = new Map<string, { batch: number; moment: number }>();
  readonly #space: DID;
  readonly #access: Timeline;
  readonly #fail: (promise: number, what: string) => void;

  constructor(space: DID, access: Timeline, fail: (promise: number, what: string) => void) {
    this.#space = space;
    this.#access = access;
    this.#fail = fail;
  }

  levelOf(principal: string): string {
    return this.#access.now.levelOf(this.#space, principal);
  }

  /** Whether the list has ever had an entry for a principal. */
  hasListed(principal: string): boolean {
    return this.#access.states.some((lists) => principal in lists.entriesOf(this.#space));
  }

  batchOf(token: string): number {
    return this.#landings.get(token)!.batch;
  }

  mayHaveSeen(principal: string, token: string): boolean {
    const landing = this.#landings.get(token);
    return !!landing && this.#access.between(landing.moment)
      .some((lists) => lists.allows(this.#space, principal, "READ"));
  }

  /** How many times a principal has been without access, since the space was made. */
  spellsOut(principal: string): number {
    const { states } = this.#access;
    const isIn = states.slice(states.findIndex((lists) => lists.has(this.#space)))
      .map((lists) => lists.allows(this.#space, principal, "READ"));
    return isIn.filter((now, i) => !now && (i === 0 || isIn[i - 1])).length;
  }

  /**
   * Takes one durable batch's changes to this space. The batch began at the moment `from`, and `steps` are
   * its changes to this space's list. A bare grant or revoke, or one in another space, leaves no entry in
   * this log, so its place among the entries is not known. An entry gets the benefit of the doubt for each
   * state of the lists that it may have met.
   */
  apply(documents: Changes["documents"], { from, steps }: { from: number; steps: Step[] }): void {
    for (const { key } of documents) {
      this.documents.add(key);
      this.#checkOwnWrite(key, this.#access.between(from));
    }
    const patchOf = (key: RegExp) => documents.find((d) => key.test(d.key))?.patch ?? [];
    for (const [kind, [key], added] of patchOf(/^:root$/)) {
      if (kind !== "push" || key !== "remarks") continue;
      for (const remark of added as Remark[]) this.#addRemark(remark, this.#access.between(from));
    }
    const entries = patchOf(/^:log$/).flatMap((op) =>
      op[0] === "push" || op[0] === "splice" ? op[2] : []
    ) as unknown as Entry[];
    const isPaired = entries.filter(({ access }) => access).length === patchOf(LIST_KEY).length;
    const left = isPaired ? [...steps] : [];
    // An entry whose change left the list as it was has no step.
    const moments = entries.map(({ by, access }) =>
      access && left[0]?.by === by && `${left[0].change}` === `${access}`
        ? left.shift()!.moment
        : undefined
    );
    entries.forEach((entry, i) => {
      const own = moments[i];
      const next = moments.slice(i).find((moment) => moment !== undefined);
      const met = this.#access.between(own ? own - 1 : from, next && next - 1);
      this.#checkAccess(entry, { met, left: own ? [this.#access.states[own]] : undefined });
      from = own ?? from;
      this.#append(entry);
      this.#landings.set(entry.token, { batch: this.#access.batches, moment: from });
    });
  }

  #addRemark({ remark, by }: Remark, met: Lists[]): void {
    if (this.remarks.has(remark)) this.#fail(6, `${remark} was applied twice`);
    this.remarks.add(remark);
    if (!met.some((lists) => lists.allows(this.#space, by, "READ"))) {
      this.#fail(2, `${remark} was committed by a principal without access`);
    }
  }

  /** A principal's own document needs WRITE, or READ by other than `"*"`. */
  #checkOwnWrite(key: string, met: Lists[]): void {
    const holder = /^@?(did:\S+) (?:\S+ session|user):own$/.exec(key)?.[1];
    if (!holder) return;
    const space = this.#space;
    const isAllowed = (lists: Lists) =>
      lists.allows(space, holder, "WRITE") ||
      lists.withEntry(space, "*", undefined).allows(space, holder, "READ");
    if (!met.some(isAllowed)) this.#fail(2, "one who is no member wrote a document of their own");
  }

  #checkAccess(entry: Entry, { met, left = met }: { met: Lists[]; left?: Lists[] }): void {
    const [{ token, by, access }, space] = [entry, this.#space];
    const isAllowed = (lists: Lists) =>
      lists.allows(space, by, "WRITE") && (!access || lists.mayChange(space, by, access));
    if (!met.some(isAllowed)) {
      const levels = met.map((lists) => lists.levelOf(space, by));
      this.#fail(2, `${token} was committed by a principal with ${levels}`);
    }
    if (access && !left.some((lists) => lists.reflects(space, access))) {
      this.#fail(2, `the change to ${access[1]} in ${token} had no effect`);
    }
  }

  #append(entry: Entry): void {
    if (entry.forbidden) this.#fail(6, `${entry.token} is in a write that had to fail`);
    if (this.positions.has(entry.token)) this.#fail(6, `${entry.token} was applied twice`);
    if (entry.saw !== undefined && entry.saw !== this.counter++) {
      this.#fail(6, `${entry.token} committed on a stale read`);
    }
    if ((entry.after ?? this.log.length) !== this.log.length) {
      this.#fail(6, `${entry.token} updated a stale log`);
    }
    this.positions.set(entry.token, this.log.push(entry) - 1);
  }
}
