import type { Level } from "../../../protocol/access/access_list.ts";
import { type Idempotency, keyWasReused } from "../../../protocol/document/idempotency.ts";
import { actorOf, sessionKeyPrefix } from "../../../protocol/document/instance_key.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Draft } from "../../../protocol/json/draft.ts";

/** What a key's document holds. The document's version is that of the commit which wrote it. */
export type KeyRecord = Pick<Idempotency, "request" | "result" | "elsewhere" | "changesAccess"> & {
  /** The level that the request needed, and so the level that it takes to learn its answer. */
  readonly needs: Level;
};

/** No client's id can start with this character. */
const MARK = "!";

/**
 * A key's record is the only document of a session that no client can open. So it is charged to its
 * principal like their other personal documents, and goes when that session expires.
 */
export function recordKey(principal: DID, key: string): string {
  return `${sessionKeyPrefix(actorOf(principal, MARK + key).key)}${MARK}key`;
}

/** The record's key, if `session` is the key of a session that exists only to hold one. */
export function recordKeyOfSession(session: string): string | undefined {
  const [principal, id] = session.split(" ");
  return id?.[0] === MARK ? recordKey(principal as DID, id.slice(1)) : undefined;
}

export function isRecordKey(key: string): boolean {
  return key[0] === "@" && key.split(" ", 2)[1][0] === MARK;
}

export function recordIn({ draft }: { readonly draft: Draft }): KeyRecord | undefined {
  return draft.peek([]) as KeyRecord | undefined;
}

export function checkSameRequest(record: KeyRecord, request: string): void {
  if (record.request !== request) throw keyWasReused();
}
