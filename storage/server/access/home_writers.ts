import type { AccessList } from "../../../protocol/access/access_list.ts";
import { HAD_WRITERS, letsOthersWrite } from "../../../protocol/access/home_writers.ts";
import { actorOf, instanceKey } from "../../../protocol/document/instance_key.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { entriesOf } from "../cache/list_state.ts";
import type { Attempt, ListChange } from "../commit/commit_hook.ts";

/** The key of a home's `HAD_WRITERS` document. */
export function hadWritersKey(home: DID): string {
  return instanceKey(HAD_WRITERS, actorOf(home, ""));
}

/** Stores `HAD_WRITERS` if the space is a home that others can write, before a change or after it. */
export function noteHomeWriters(attempt: Attempt, { log }: ListChange): void {
  const { did } = attempt.space;
  const before = entriesOf(attempt.space.list);
  if (!Object.hasOwn(before, did) && !log.some(({ grantee }) => grantee === did)) return;
  const changed: AccessList = Object.fromEntries(
    log.map(({ grantee, level }) => [grantee, level ?? "NONE"]),
  );
  const key = hadWritersKey(did);
  if (attempt.document(key).draft.exists) return;
  if (letsOthersWrite(did, before) || letsOthersWrite(did, changed)) {
    attempt.write(key, [["set", [], true]]);
  }
}
