import type { DID } from "../identity/did.ts";
import { acceptJson, type Json } from "../json/json.ts";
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

/** What was made of one seat's value. */
interface Reading<T> {
  readonly session: string;
  readonly text: string;
  /** Absent if the value fails the schema. */
  peer?: Peer<T>;
}

/** Makes lists of peers from a room's document. A peer that has not changed stays the same object. */
export class PeerList<T> {
  readonly #schema: Schema | undefined;
  /** By seat, counted from 1. The reading client's is at 0. */
  readonly #readings: (Reading<T> | undefined)[] = [];

  constructor(schema?: Schema) {
    this.#schema = schema;
  }

  /**
   * The peers whose values fit the schema. The reading client comes first. Given `own`, it is shown as that
   * says, whatever the server has of it.
   */
  of({ self, members, values }: RoomDocument, own?: readonly [DID, Json | undefined]): Peer<T>[] {
    const peers: Peer<T>[] = [];
    let [ownPrincipal, ownText] = [own?.[0], JSON.stringify(own?.[1]) as string | undefined];
    for (let seat = 0; seat < values.length; seat++) {
      const text = values[seat];
      const member = members[seat];
      if (text === null || !member) continue;
      if (member[0] !== self) {
        const peer = this.#read(seat + 1, member, text);
        if (peer) peers.push(peer);
      } else if (!own) [ownPrincipal, ownText] = [member[1], text];
    }
    const first = ownText && this.#read(0, [self, ownPrincipal!], ownText);
    if (first) peers.unshift(first);
    return peers;
  }

  #read(index: number, member: readonly [string, DID], text: string): Peer<T> | undefined {
    const session = member[0];
    const last = this.#readings[index];
    if (last?.text === text && last.session === session) return last.peer;
    const reading: Reading<T> = this.#readings[index] = { session, text, peer: undefined };
    try {
      const sent = JSON.parse(text);
      acceptJson(sent, 0);
      const value = this.#schema ? parse(this.#schema, sent, []) : sent;
      reading.peer = Object.freeze({ principal: member[1], session, isSelf: index === 0, value });
    } catch { /* It is left out. */ }
    return reading.peer;
  }
}
