// A session's documents expire with its watermark. The serving runtime also writes such documents where
// their session makes no commit: in another space than its event's, or for an HTTP request.
import { ABSENT } from "../../../protocol/document/commit.ts";
import { sessionOfKey } from "../../../protocol/document/instance_key.ts";
import type { Address, Changes } from "../store/store.ts";

export const watermarkId = ({ space, key }: Address): string => `${space} ${key}`;

/** The sessions whose documents `changes` stores, and whose watermarks it does not. */
export function absentSessions({ documents, watermarks }: Changes): Address[] {
  const sessions = new Map<string, Address>();
  for (const { space, key: document, version } of documents) {
    const key = sessionOfKey(document);
    if (key && version !== ABSENT) sessions.set(watermarkId({ space, key }), { space, key });
  }
  if (sessions.size > 0) { for (const mark of watermarks) sessions.delete(watermarkId(mark)); }
  return [...sessions.values()];
}
