import type { Stop } from "../../protocol/async/listeners.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import { ValidationError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { checkOptions, checkSchema } from "../../protocol/input/options.ts";
import { copyJson, type Json } from "../../protocol/json/json.ts";
import { type Peer, PeerList } from "../../protocol/presence/peers.ts";
import {
  encodePresence,
  PIECE_ROOM,
  presenceName,
  type RoomDocument,
} from "../../protocol/presence/room.ts";
import { parse } from "../../protocol/schema/parse.ts";
import type { Schema } from "../../protocol/schema/parts.ts";
import type { Core } from "../core/core.ts";
import type { DocumentEntry } from "../mirror/entries.ts";
import { type LiveView, ViewHandle } from "./live_view.ts";

/** Which room of a space it is, and what its peers' values must be. */
export interface PresenceOptions<T> {
  /** Checks this client's value, and leaves out the peers whose values don't fit. */
  readonly schema?: Schema<T>;
  /** Separates the rooms of one space. Default `""`. */
  readonly name?: string;
}

/** The clients that are present in a room. A client has one value there, whichever handle sets it. */
export interface Presence<T = unknown> extends LiveView<readonly Peer<T>[]> {
  /** Shows this client with `value` until `clear`, whenever it is connected and admitted. Throws if `value` is invalid. */
  set(value: T): void;
  /** Stops showing this client. */
  clear(): void;
}

/** What the host has set in one room. */
interface Own {
  /** The value, or nothing after a `clear`. Its command holds this array, so a change before that leaves needs no other. */
  readonly sent: Json[];
  /** How many batches of commands had left when that command was made. */
  readonly batches: number;
  /** While there is a value, it holds the room's entry. */
  readonly release: Stop | undefined;
}

/** A handle's list of peers, and what that was last made from. */
interface Listed<T> {
  readonly list: PeerList<T>;
  readonly revision: number;
  readonly own: Own | undefined;
  readonly isStale: boolean;
}

const owns = new WeakMap<DocumentEntry, Own>();

export class PresenceHandle<T> extends ViewHandle<readonly Peer<T>[]> implements Presence<T> {
  protected readonly document: { space: DID; name: DocumentName };
  readonly #principal: DID;
  readonly #isOfPiece: boolean;
  readonly #schema: Schema | undefined;
  /** The key of its `Listed` among an entry's memos, where a purge reaches that. */
  readonly #listKey = {};

  constructor(core: Core, [space, principal]: [DID, DID], options: PresenceOptions<T> = {}) {
    super(core);
    checkOptions(options, ["schema", "name"], "presence");
    if (options.schema !== undefined) checkSchema(options.schema);
    this.document = { space, name: presenceName(options.name) };
    this.#isOfPiece = !!options.name?.startsWith(PIECE_ROOM);
    this.#principal = principal;
    this.#schema = options.schema as Schema | undefined;
  }

  readonly set = (given: T): void => {
    if (this.#isOfPiece) {
      const message = `Only its pattern can set a value in a room named "${PIECE_ROOM}…": ` +
        "call one of the piece's handlers, or use another name";
      throw new ValidationError(message, { code: "option" });
    }
    const value = copyJson(given, []);
    encodePresence(value);
    if (this.#schema) parse(this.#schema, value, []);
    this.#change(this.entry(), value);
  };

  readonly clear = (): void => {
    const entry = this.core.mirror.peek(this.document.space, this.document.name)?.entry;
    if (entry && owns.get(entry)?.release) this.#change(entry, undefined);
  };

  /** The client's own value is shown without waiting for the server, and others' only while connected. */
  protected shape(entry: DocumentEntry): [readonly Peer<T>[], boolean] {
    // Reading `copy.value` would have the next change copy the room's lists.
    const room = entry.copy.view.peek([]) as RoomDocument;
    const last = entry.memos!.get(this.#listKey) as Listed<T> | undefined;
    const list = last?.list ?? new PeerList<T>(this.#schema);
    const [own, isStale] = [owns.get(entry), this.isStale(entry)];
    const isFollowing = last && last.own === own && !last.isStale && !isStale;
    const patches = isFollowing && entry.patchesSince(last.revision);
    const peers = (patches && list.after(room, patches)) ||
      list.of(isStale ? { ...room, values: [] } : room, own && [this.#principal, own.sent[0]]);
    entry.memos!.set(this.#listKey, { list, revision: entry.revision, own, isStale });
    return [peers, false];
  }

  protected override isSame(last: readonly Peer<T>[], peers: readonly Peer<T>[]): boolean {
    return last === peers;
  }

  #change(entry: DocumentEntry, value: Json | undefined): void {
    const { bridge, mirror, notifier } = this.core;
    const own = owns.get(entry);
    const sent = own?.batches === bridge.batchesSent ? own.sent : [];
    if (value === undefined) sent.pop();
    else sent[0] = value;
    if (sent !== own?.sent) bridge.send(["presence", entry.space.id, entry.key, sent]);
    const release = value === undefined ? undefined : own?.release ?? mirror.hold(entry);
    owns.set(entry, { sent, batches: bridge.batchesSent, release });
    entry.revision++;
    notifier.changed(entry);
    if (!release) own!.release!();
    notifier.notifyOfWrite();
  }
}
