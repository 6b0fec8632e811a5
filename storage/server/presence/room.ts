import type { DID } from "../../../protocol/identity/did.ts";

/** How many departures a room remembers. A watcher who has missed more is sent the room anew. */
const REMEMBERED_DEPARTURES = 256;

interface Member {
  readonly principal: DID;
  /** The revisions at which it arrived, and last changed. */
  readonly arrived: number;
  readonly changed: number;
  /** Its value as JSON. */
  readonly text: string;
}

/** The operations, as JSON, that remove a member from a room's document. */
export const removalOf = (id: string): string =>
  `["delete",["principals","${id}"]],["delete",["values","${id}"]]`;

/** The latest value of each member of one room, by public session id. It keeps no earlier ones. */
export class Room {
  /** It rises with each change. */
  revision = 0;
  readonly #members = new Map<string, Member>();
  /** The revision at which each former member left, oldest first. */
  readonly #departures = new Map<string, number>();
  /** The revision of the latest departure that it has forgotten. */
  #forgotten = 0;
  /** The patches to the current revision, by the revision that they start from. */
  readonly #patches = new Map<number, string>();

  /** Returns whether anything has changed. */
  set(id: string, principal: DID, text: string): boolean {
    const member = this.#members.get(id);
    if (member?.text === text) return false;
    const changed = this.#advance();
    this.#members.set(id, { principal, arrived: member?.arrived ?? changed, changed, text });
    this.#departures.delete(id);
    return true;
  }

  /** Returns whether it was a member. */
  delete(id: string): boolean {
    if (!this.#members.delete(id)) return false;
    this.#departures.set(id, this.#advance());
    if (this.#departures.size > REMEMBERED_DEPARTURES) {
      const [[oldest, revision]] = this.#departures;
      this.#departures.delete(oldest);
      this.#forgotten = revision;
    }
    return true;
  }

  /** The `RoomDocument` of the session `self`, as JSON. */
  documentFor(self: string): string {
    const principals = this.#record(({ principal }) => `"${principal}"`);
    return `{"self":"${self}","principals":${principals},"values":${
      this.#record(({ text }) => text)
    }}`;
  }

  /** The patch, as JSON, that brings a document from an earlier revision to this one. */
  patchSince(revision: number): string {
    let patch = this.#patches.get(revision);
    if (patch === undefined) this.#patches.set(revision, patch = this.#encodeSince(revision));
    return patch;
  }

  /** Frees the patches that it has encoded. */
  forgetPatches(): void {
    if (this.#patches.size > 0) this.#patches.clear();
  }

  #advance(): number {
    this.forgetPatches();
    return ++this.revision;
  }

  #encodeSince(revision: number): string {
    const operations: string[] = [];
    if (revision < this.#forgotten) {
      operations.push(`["set",["principals"],{}],["set",["values"],{}]`);
      revision = 0;
    } else {
      for (const [id, left] of this.#departures) {
        if (left > revision) operations.push(removalOf(id));
      }
    }
    for (const [id, { principal, arrived, changed, text }] of this.#members) {
      if (arrived > revision) operations.push(`["set",["principals","${id}"],"${principal}"]`);
      if (changed > revision) operations.push(`["set",["values","${id}"],${text}]`);
    }
    return `[${operations.join(",")}]`;
  }

  #record(encode: (member: Member) => string): string {
    return `{${
      Array.from(this.#members, ([id, member]) => `"${id}":${encode(member)}`).join(",")
    }}`;
  }
}
