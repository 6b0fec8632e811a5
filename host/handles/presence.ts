import type { Stop } from "../../protocol/async/listeners.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { checkOptions, checkSchema } from "../../protocol/input/options.ts";
import { copyJson, type Json } from "../../protocol/json/json.ts";
import { type Peer, PeerList } from "../../protocol/presence/peers.ts";
import { encodePresence, presenceName, type RoomDocument } from "../../protocol/presence/room.ts";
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

/** What the host last set in each room, which holds the room's entry. It is empty after a `clear`. */
const ownValues = new WeakMap<DocumentEntry, { value?: Json; release?: Stop }>();

export class PresenceHandle<T> extends ViewHandle<readonly Peer<T>[]> implements Presence<T> {
  protected readonly document: { space: DID; name: DocumentName };
  readonly #principal: DID;
  readonly #schema: Schema | undefined;
  /** The key of its `PeerList` among an entry's memos, where a purge reaches that. */
  readonly #listKey = {};

  constructor(core: Core, [space, principal]: [DID, DID], options: PresenceOptions<T> = {}) {
    super(core);
    checkOptions(options, ["schema", "name"], "presence");
    if (options.schema !== undefined) checkSchema(options.schema);
    this.document = { space, name: presenceName(options.name) };
    this.#principal = principal;
    this.#schema = options.schema as Schema | undefined;
  }

  readonly set = (given: T): void => {
    const value = copyJson(given, []);
    encodePresence(value);
    if (this.#schema) parse(this.#schema, value, []);
    const entry = this.entry();
    const release = ownValues.get(entry)?.release ?? this.core.mirror.hold(entry);
    ownValues.set(entry, { value, release });
    this.#changed(entry, [value]);
  };

  readonly clear = (): void => {
    const entry = this.core.mirror.peek(this.document.space, this.document.name)?.entry;
    const release = entry && ownValues.get(entry)?.release;
    if (!release) return;
    ownValues.set(entry, {});
    this.#changed(entry, []);
    release();
  };

  /** The client's own value is shown without waiting for the server, and others' only while connected. */
  protected shape(entry: DocumentEntry): [readonly Peer<T>[], boolean] {
    const room = entry.copy.value as RoomDocument;
    const list = entry.memos!.get(this.#listKey) as PeerList<T> ?? new PeerList(this.#schema);
    entry.memos!.set(this.#listKey, list);
    const own = ownValues.get(entry);
    const peers = list.of(
      this.isStale(entry) ? { ...room, values: {} } : room,
      own && [this.#principal, own.value],
    );
    return [peers, false];
  }

  #changed(entry: DocumentEntry, value: [Json] | []): void {
    const { bridge, notifier } = this.core;
    const last = bridge.lastUnsent;
    if (last?.[0] === "presence" && last[1] === entry.space.id && last[2] === entry.key) {
      last[3] = value;
    } else bridge.send(["presence", entry.space.id, entry.key, value]);
    entry.revision++;
    notifier.changed(entry);
    notifier.notifyOfWrite();
  }
}
