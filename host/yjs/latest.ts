// Beside its updates, a text has `{ latest: { [key]: day } }`: a receipt for each binding's latest edit,
// oldest first. The binding's next edit requires it, since a compaction may have removed the edit itself.
import { isJsonObject, type Json } from "../../protocol/json/json.ts";

export const LATEST = "latest";

const DAY = 86_400_000;
/** The receipts that stay whatever their age, so that one wrong clock removes none that is in use. */
const KEPT = 64;
/** Longer than a session lasts by default, and so than a lost answer can be asked for again. */
const KEPT_DAYS = 8;

export function dayOf(time: number): number {
  return Math.floor(time / DAY);
}

/** The keys of the receipts that a compaction removes. */
export function expiredReceipts(latest: Json | undefined, today: number): string[] {
  if (!isJsonObject(latest)) return [];
  const isRecent = (day: Json) => typeof day === "number" && Math.abs(today - day) <= KEPT_DAYS;
  return Object.keys(latest).slice(0, -KEPT).filter((key) => !isRecent(latest[key]));
}
