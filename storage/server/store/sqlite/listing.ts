import { Buffer } from "node:buffer";
import { ABSENT } from "../../../../protocol/document/commit.ts";
import type { Address, Head, Listing } from "../store.ts";

/** A key as SQLite orders it: by the bytes of its JSON. One character stands for each byte. */
const rankOf = (key: string): string => Buffer.from(JSON.stringify(key)).toString("latin1");

/**
 * A page of a space's keys: those in the tables, with the journal's changes on top. It writes nothing,
 * so it works on a full disk.
 */
export function listDocuments(
  listing: Listing,
  { stored, recent }: { stored(listing: Listing): string[]; recent: readonly (Address & Head)[] },
): string[] {
  if (recent.length === 0) return stored(listing);
  const { after, limit } = listing;
  const start = after === undefined ? "" : rankOf(after);
  const later = recent.filter(({ key }) => rankOf(key) > start);
  const removed = later.filter(({ version }) => version === ABSENT);
  const keys = new Set(stored({ ...listing, limit: limit + removed.length }));
  for (const { key } of later) keys.add(key);
  for (const { key } of removed) keys.delete(key);
  return [...keys].map((key) => ({ key, rank: rankOf(key) }))
    .sort((a, b) => a.rank < b.rank ? -1 : 1).slice(0, limit).map(({ key }) => key);
}
