import type { DID } from "../identity/did.ts";
import type { Json } from "../json/json.ts";
import { parse } from "../schema/parse.ts";
import type { Schema } from "../schema/parts.ts";
import type { RoomDocument } from "./room.ts";

/** One client that is present in a room. */
export interface Peer<T = unknown> {
  /** Who it is. The server sets this, so no peer can claim another's. */
  readonly principal: DID;
  /** Tells one principal's clients apart. It stays the same for as long as the client runs. */
  readonly session: string;
  /** Whether it is the client that is reading. */
  readonly isSelf: boolean;
  readonly value: T;
}

/** Makes lists of peers from a room's document. A peer that has not changed stays the same object. */
export class PeerList<T> {
  readonly #schema: Schema | undefined;
  #known = new Map<string, { sent: Json; peer: Peer<T> | undefined }>();
  #peers: readonly Peer<T>[] = Object.freeze([]);

  constructor(schema?: Schema) {
    this.#schema = schema;
  }

  /**
   * The frozen list, without the peers whose values fail the schema. It is the last list if nothing differs.
   * The reading client comes first. Given `own`, it is shown as that says, whatever the server has of it.
   */
  of(
    { self, principals, values }: RoomDocument,
    own?: readonly [DID, Json | undefined],
  ): readonly Peer<T>[] {
    const before = this.#known;
    const peers: Peer<T>[] = [];
    this.#known = new Map();
    const add = (session: string, principal: DID, sent: Json | undefined) => {
      if (sent === undefined) return;
      let known = before.get(session);
      if (known?.sent !== sent) {
        known = { sent, peer: this.#peer(principal, session, session === self, sent) };
      }
      this.#known.set(session, known);
      if (known.peer) peers.push(known.peer);
    };
    add(self, ...own ?? [principals[self], values[self]]);
    for (const session in values) {
      if (session !== self) add(session, principals[session], values[session]);
    }
    const last = this.#peers;
    const isSame = peers.length === last.length && peers.every((peer, i) => peer === last[i]);
    return isSame ? last : this.#peers = Object.freeze(peers);
  }

  #peer(principal: DID, session: string, isSelf: boolean, sent: Json): Peer<T> | undefined {
    try {
      const value = (this.#schema ? parse(this.#schema, sent, []) : sent) as T;
      return Object.freeze({ principal, session, isSelf, value });
    } catch {
      return undefined;
    }
  }
}
