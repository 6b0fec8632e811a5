// Beside its updates, a text has `{ latest: { [series]: { edit, day } } }`, oldest first. A series is the
// edits of one `Y.Doc`, which are applied in order, and its receipt has the number of the latest. An edit
// requires the receipts of those that it builds on, since a compaction may have removed their keys.
import type { Requirement } from "../../protocol/document/commit.ts";
import type { DocumentView } from "../../protocol/json/draft.ts";
import { isJsonObject, type Json, memberOf } from "../../protocol/json/json.ts";
import type { Operation } from "../../protocol/json/patch.ts";
import { partsOf } from "./stored_text.ts";

export const LATEST = "latest";

const DAY = 86_400_000;
/** The receipts that stay whatever their age, so that one wrong clock removes none that is in use. */
const KEPT = 64;
/** Longer than a session lasts by default, and so than a lost answer can be asked for again. */
const KEPT_DAYS = 8;

export function dayOf(time: number): number {
  return Math.floor(time / DAY);
}

/** Records the edit `key`, and makes its series' receipt the newest. */
export function writeReceipt(key: string, day: number): Operation[] {
  const { series, number } = partsOf(key);
  return [["delete", [LATEST, series]], ["set", [LATEST, series], { edit: number, day }]];
}

/** The condition that the edit `key` has been applied. */
export function receiptFor(key: string): Required<Requirement> {
  const { series, number } = partsOf(key);
  return { path: [LATEST, series, "edit"], atLeast: number };
}

export function hasReceipt(view: DocumentView, key: string): boolean {
  const { path, atLeast } = receiptFor(key);
  const edit = view.peek(path);
  return typeof edit === "number" && edit >= atLeast;
}

/** The keys of the receipts that a compaction removes. */
export function expiredReceipts(latest: Json | undefined, today: number): string[] {
  if (!isJsonObject(latest)) return [];
  const isRecent = (day: Json | undefined) =>
    typeof day === "number" && Math.abs(today - day) <= KEPT_DAYS;
  return Object.keys(latest).slice(0, -KEPT).filter((key) =>
    !isRecent(memberOf(latest[key], "day"))
  );
}
