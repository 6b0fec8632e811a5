// Where the intent and the receipts of an event are stored.
import type { Write } from "../../protocol/document/commit.ts";
import { type DocumentName, documentName } from "../../protocol/document/document_name.ts";
import { ConnectionError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { type Json, memberOf } from "../../protocol/json/json.ts";
import type { Operation } from "../../protocol/json/patch.ts";
import type { EventStamp, HeldEvent } from "../../protocol/threads/serving_messages.ts";

/** How many of a principal's tabs one document has records of. The least recent makes room. */
const MAX_TABS = 32;
/** How long the JSON of the other tabs' records may be, since a receipt holds a result. */
const MAX_LENGTH = 64 * 2 ** 10;

/** The content of an intent or of a receipt. `n` is the number of the event. */
export type EventRecord = { readonly n: number; readonly space?: DID; readonly result?: Json };

/** What a principal's document holds. */
type TabRecords = {
  /** Each tab's record, with its rank from the least recent, and its retention period. */
  readonly tabs?: Readonly<
    Record<string, EventRecord & { readonly rank: number; readonly era: number }>
  >;
  /** The latest period of a record that has made room. */
  readonly forgotten?: number;
};

const forgottenError = (): ConnectionError =>
  new ConnectionError("The call may have run before, and its record has made room for later ones", {
    code: "expired",
    outcome: "unknown",
  });

/**
 * An event is known by its number in its session. One with a stamp may come again from another session,
 * so it is known by that, and its records are in documents of its principal.
 */
export class RecordPlace {
  readonly name: DocumentName;
  readonly n: number;
  readonly #stamp: EventStamp | undefined;

  constructor({ n, stamp }: HeldEvent, id: string) {
    this.name = documentName(id, stamp ? "user" : "session");
    this.n = stamp?.n ?? n;
    this.#stamp = stamp;
  }

  /** The record of this event, or of another of its session or tab. Throws if one may have been dropped. */
  recordIn(document: Json | undefined): EventRecord | undefined {
    if (!this.#stamp) return document as EventRecord | undefined;
    const { tabs, forgotten } = (document ?? {}) as TabRecords;
    const record = memberOf(tabs, this.#stamp.tab) as EventRecord | undefined;
    if (!record && this.#stamp.sentSince! <= forgotten!) throw forgottenError();
    return record;
  }

  /** The write that records this event. Only for a stamped event does `document` matter. */
  write(document: Json | undefined, fields: Omit<EventRecord, "n">): Write {
    const record = { n: this.n, ...fields };
    if (!this.#stamp) return [this.name, [["set", [], record]]];
    const { tab, era } = this.#stamp;
    const { tabs = {}, forgotten = 0 } = (document ?? {}) as TabRecords;
    const others = Object.entries(tabs).filter(([other]) => other !== tab)
      .sort(([, a], [, b]) => b.rank - a.rank);
    const rank = (others[0]?.[1].rank ?? 0) + 1;
    let length = 0;
    const dropped = others.filter(([, other], i) =>
      i >= MAX_TABS - 1 || (length += JSON.stringify(other).length) > MAX_LENGTH
    );
    const patch = dropped.map(([other]): Operation => ["delete", ["tabs", other]]);
    const eras = dropped.map(([, other]) => other.era);
    if (dropped.length > 0) patch.push(["set", ["forgotten"], Math.max(forgotten, ...eras)]);
    return [this.name, [...patch, ["set", ["tabs", tab], { ...record, rank, era }]]];
  }
}
