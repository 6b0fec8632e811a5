// Where the intent and the receipts of an event are stored.
import type { Write } from "../../protocol/document/commit.ts";
import { type DocumentName, documentName } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { type Json, memberOf } from "../../protocol/json/json.ts";
import type { Operation } from "../../protocol/json/patch.ts";
import type { HeldEvent } from "../../protocol/threads/serving_messages.ts";

/** How many of a principal's tabs one document has records of. The least recent makes room. */
const MAX_TABS = 32;

/** The content of an intent or of a receipt. `n` is the number of the event. */
export type EventRecord = { readonly n: number; readonly space?: DID; readonly result?: Json };

/** Each tab's record, with its rank from the least recent. */
type TabRecords = Readonly<Record<string, EventRecord & { readonly rank: number }>>;

/**
 * An event is known by its number in its session. One with a stamp may come again from another session,
 * so it is known by that, and its records are in documents of its principal.
 */
export class RecordPlace {
  readonly name: DocumentName;
  readonly n: number;
  readonly #tab: string | undefined;

  constructor({ n, stamp }: HeldEvent, id: string) {
    this.name = documentName(id, stamp ? "user" : "session");
    this.n = stamp?.[1] ?? n;
    this.#tab = stamp?.[0];
  }

  /** The record of this event, or of another of its session or tab. */
  recordIn(document: Json | undefined): EventRecord | undefined {
    const record = this.#tab === undefined ? document : memberOf(document, this.#tab);
    return record as EventRecord | undefined;
  }

  /** The write that records this event. Only for a stamped event does `document` matter. */
  write(document: Json | undefined, fields: Omit<EventRecord, "n">): Write {
    const [tab, record] = [this.#tab, { n: this.n, ...fields }];
    if (tab === undefined) return [this.name, [["set", [], record]]];
    const others = Object.entries((document ?? {}) as TabRecords).filter(([other]) => other !== tab)
      .sort(([, a], [, b]) => b.rank - a.rank);
    const rank = (others[0]?.[1].rank ?? 0) + 1;
    const dropped = others.slice(MAX_TABS - 1).map(([other]): Operation => ["delete", [other]]);
    return [this.name, [...dropped, ["set", [tab], { ...record, rank }]]];
  }
}
