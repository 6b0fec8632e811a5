// A restore can put documents back into a deleted space. A feed of a tree passes over those, so once the space
// is recovered they lie behind its cursor. The recovery therefore leaves an entry at which such a feed must
// start again.
import { ABSENT } from "../../../protocol/document/commit.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { CommitHook } from "../commit/commit_hook.ts";
import type { ChangeEntry } from "../store/change_log.ts";

/** No document has this key, so the log keeps the entry as it does a tombstone. */
const RECOVERY = "!recovery";

export function isRecovery({ key }: ChangeEntry): boolean {
  return key === RECOVERY;
}

/** The hook that logs commits, with an entry added for each space that a batch recovers. */
export function withRecoveries(log: CommitHook, retentionPeriod: () => number): CommitHook {
  const attempted = new Set<DID>();
  return {
    ...log,
    review(commit, session, attempt) {
      log.review?.(commit, session, attempt);
      if (commit.recover) attempted.add(session.space);
    },
    derive(changes) {
      const derived = log.derive?.(changes);
      if (attempted.size === 0) return derived;
      const recovered = attempted.intersection(new Set(changes.access.map(({ space }) => space)));
      attempted.clear();
      const entry = { key: RECOVERY, version: ABSENT, period: retentionPeriod() };
      const entries = [...recovered].map((space) => ({ space, ...entry }));
      return { ...derived, changeLog: [...entries, ...derived?.changeLog ?? []] };
    },
  };
}
