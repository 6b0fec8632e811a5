import type { Changes } from "../../storage/server/store/store.ts";

/** What every simulated write appends to its space's "log" document, along with its other effects. */
export interface Entry {
  token: string;
  by: string;
  /** The counter's value that a read-and-write saw. */
  saw?: number;
  /** The log's length that an `update` saw. */
  after?: number;
  /** The change to the access list that is in the same commit. */
  access?: [grantee: string, level: string | null];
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

const RANKS = ["NONE", "READ", "WRITE", "OWNER"];

/**
 * What one space holds, worked out from the patches that became durable. It shares no code with the
 * server, and has its own reading of an access list.
 */
export class SpaceModel {
  readonly log: Entry[] = [];
  readonly positions = new Map<string, number>();
  counter = 0;
  /** For each principal, how much of the log was there when they last had access. */
  readonly #reach = new Map<string, number>();
  /** For each principal, how many times they have been without access. */
  readonly #spellsOut = new Map<string, number>();
  readonly #inside = new Set<string>();
  readonly #principals: string[];
  readonly #fail: (promise: number, what: string) => void;
  #list: Record<string, string> = {};

  constructor(principals: string[], fail: (promise: number, what: string) => void) {
    this.#principals = principals;
    this.#fail = fail;
    for (const principal of principals) this.#inside.add(principal);
  }

  levelOf(principal: string): string {
    return this.#list[principal] ?? this.#list["*"] ?? "NONE";
  }

  lists(principal: string): boolean {
    return principal in this.#list;
  }

  mayHaveSeen(principal: string, token: string): boolean {
    return this.positions.get(token)! < (this.#reach.get(principal) ?? 0);
  }

  spellsOut(principal: string): number {
    return this.#spellsOut.get(principal) ?? 0;
  }

  /** Takes one durable group's changes to this space. */
  apply(documents: Changes["documents"]): void {
    const patchOf = (key: RegExp) => documents.find((d) => key.test(d.key))?.patch ?? [];
    const listEdits = [...patchOf(/^:of:/)];
    const entries = patchOf(/^:log$/).flatMap((op) =>
      op[0] === "push" || op[0] === "splice" ? op[2] : []
    ) as unknown as Entry[];
    const edit = () => {
      const [kind, [grantee], value] = listEdits.shift()!;
      if (grantee === undefined) this.#list = { ...value as object };
      else if (kind === "set") this.#list[grantee] = value as string;
      else delete this.#list[grantee];
      this.#noteAccess();
    };
    if (entries.filter(({ access }) => access).length === listEdits.length) {
      for (const entry of entries) {
        this.#append(entry, [this.levelOf(entry.by)]);
        if (entry.access) edit();
        if (entry.access) this.#checkEffect(entry.access);
        this.#noteAccess();
      }
      return;
    }
    // A bare grant or revoke leaves no entry, so its place in the group is not known. Each list
    // that the group passed through gets the benefit of the doubt.
    const levels = this.#principals.map((principal) => [this.levelOf(principal)]);
    while (listEdits.length > 0) {
      edit();
      this.#principals.forEach((principal, i) => levels[i].push(this.levelOf(principal)));
    }
    for (const entry of entries) this.#append(entry, levels[this.#principals.indexOf(entry.by)]);
    this.#principals.forEach((principal, i) => {
      if (levels[i].some((level) => level !== "NONE")) this.#reach.set(principal, this.log.length);
    });
  }

  #append(entry: Entry, levels: string[]): void {
    const leaves = entry.access?.[0] === entry.by && entry.access[1] === null;
    const needed = RANKS.indexOf(entry.access && !leaves ? "OWNER" : "WRITE");
    if (!levels.some((level) => RANKS.indexOf(level) >= needed)) {
      this.#fail(2, `${entry.token} was committed by a principal with ${levels}`);
    }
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

  #checkEffect([grantee, level]: NonNullable<Entry["access"]>): void {
    if (this.levelOf(grantee) === (level ?? "NONE")) return;
    this.#fail(2, `a change to ${level} left its principal with ${this.levelOf(grantee)}`);
  }

  #noteAccess(): void {
    for (const principal of this.#principals) {
      if (this.levelOf(principal) !== "NONE") {
        this.#inside.add(principal);
        this.#reach.set(principal, this.log.length);
      } else if (this.#inside.delete(principal)) {
        this.#spellsOut.set(principal, this.spellsOut(principal) + 1);
      }
    }
  }
}
