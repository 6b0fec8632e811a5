import type { DID } from "../../../protocol/identity/did.ts";

/** About how many characters an operation adds to its value. */
const OPERATION_LENGTH = 24;

/** One index of a room's document. Its entries are JSON already. */
interface Seat {
  member: string;
  value: string;
  /** The revisions at which `member` and `value` last changed. */
  taken: number;
  changed: number;
}

/** A room with more seats than this shrinks once three in four are free. */
const FEW_SEATS = 16;

const FREE = "null";

const setting = (list: string, index: number, text: string): string =>
  `["set",["${list}",${index}],${text}]`;

/** The patch, as JSON, that frees some seats. */
export function patchToFree(indexes: readonly number[]): string {
  return `[${indexes.map((index) => setting("values", index, FREE)).join(",")}]`;
}

/** The latest value of each member of one room. It keeps no earlier ones. */
export class Room {
  /** It rises with each change. */
  revision = 0;
  /** How many characters its members and values take. */
  size = 0;
  #seats: Seat[] = [];
  /** The revision after which the members last moved to other seats. */
  #shrunkAt = -1;
  /** Each member's index, by public session id. */
  readonly #indexes = new Map<string, number>();
  /** The patches to the current revision, by the revision that they start from. */
  readonly #patches = new Map<number, string>();

  /** How long its document's lists are. */
  get length(): number {
    return this.#seats.length;
  }

  /** Takes a member's value as JSON. Returns whether anything has changed. */
  set(id: string, principal: DID, text: string): boolean {
    const value = JSON.stringify(text);
    const seat = this.#seats[this.#indexes.get(id) ?? this.#admit(id, principal)];
    if (seat.value === value) return false;
    this.size += value.length - seat.value.length;
    seat.value = value;
    seat.changed = this.#advance();
    return true;
  }

  /** Returns the index that the member had, if it was one. */
  delete(id: string): number | undefined {
    const index = this.#indexes.get(id);
    if (index === undefined) return undefined;
    this.#indexes.delete(id);
    const seat = this.#seats[index];
    this.size -= seat.member.length + seat.value.length;
    Object.assign(seat, { member: FREE, value: FREE, changed: this.#advance() });
    return index;
  }

  /** The `RoomDocument` of the session `self`, as JSON. */
  documentFor(self: string): string {
    return `{"self":"${self}","members":${this.#list("member")},"values":${this.#list("value")}}`;
  }

  /** The patch, as JSON, that brings a document from an earlier revision to this one. */
  patchSince(revision: number): string {
    let patch = this.#patches.get(revision);
    if (patch === undefined) this.#patches.set(revision, patch = this.#encodeSince(revision));
    return patch;
  }

  /** Whether a document of `revision` may have its members at other indexes than the room has. */
  hasShrunkSince(revision: number): boolean {
    return revision <= this.#shrunkAt;
  }

  /** Frees the patches that it has encoded, and the seats of a crowd that has gone. */
  tidy(): void {
    this.#forgetPatches();
    if (this.length <= Math.max(FEW_SEATS, 4 * this.#indexes.size)) return;
    const kept = [...this.#indexes].sort(([, a], [, b]) => a - b);
    this.#seats = kept.map(([, index]) => this.#seats[index]);
    kept.forEach(([id], index) => this.#indexes.set(id, index));
    this.#shrunkAt = this.revision;
  }

  #forgetPatches(): void {
    if (this.#patches.size > 0) this.#patches.clear();
  }

  /** Gives a new member the first free seat. */
  #admit(id: string, principal: DID): number {
    const free = this.#seats.findIndex(({ value }) => value === FREE);
    const index = free < 0 ? this.#seats.length : free;
    const [member, taken] = [JSON.stringify([id, principal]), this.#advance()];
    this.#seats[index] = { member, value: FREE, taken, changed: taken };
    this.size += member.length + FREE.length;
    this.#indexes.set(id, index);
    return index;
  }

  #advance(): number {
    this.#forgetPatches();
    return ++this.revision;
  }

  #encodeSince(revision: number): string {
    if (this.hasShrunkSince(revision)) {
      return `[${this.#replacing("member")},${this.#replacing("value")}]`;
    }
    const members: string[] = [];
    let values: string[] = [];
    /** How much longer the whole list of values is than their operations. */
    let excess = OPERATION_LENGTH;
    this.#seats.forEach(({ member, value, taken, changed }, index) => {
      if (taken > revision) members.push(setting("members", index, member));
      if (changed > revision) values.push(setting("values", index, value));
      excess += changed > revision ? -OPERATION_LENGTH : value.length + 1;
    });
    if (excess < 0) values = [this.#replacing("value")];
    return `[${members.concat(values).join(",")}]`;
  }

  /** The operation that replaces one of the document's lists. */
  #replacing(field: "member" | "value"): string {
    return `["set",["${field}s"],${this.#list(field)}]`;
  }

  #list(field: "member" | "value"): string {
    return `[${this.#seats.map((seat) => seat[field]).join(",")}]`;
  }
}
