// Records each commit's idempotency key in that commit, and refuses a commit whose key is on record.
import type { Commit } from "../../../protocol/document/commit.ts";
import { sessionOfKey } from "../../../protocol/document/instance_key.ts";
import { ConflictError, needsLevel } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { acceptJson, type Json } from "../../../protocol/json/json.ts";
import { isMember } from "../access/levels.ts";
import { allows, levelNeededFor } from "../access/policy.ts";
import { storedBytes } from "../cache/json_size.ts";
import { authorOf } from "../access/author.ts";
import type { Attempt, CommitHook } from "../commit/commit_hook.ts";
import type { Context } from "../rounds/context.ts";
import type { Session } from "../sessions/session.ts";
import { NO_WATERMARK } from "../sessions/watermark.ts";
import {
  checkSameRequest,
  isRecordKey,
  type KeyRecord,
  recordIn,
  recordKey,
} from "./key_record.ts";

/** A key is kept for a whole lifetime: its period has begun already, and another server's may be one ahead. */
const SPARE_PERIODS = 2;

/** How far past its quota a space still records the keys of commits that only delete or take access away. */
const HEADROOM = 2 ** 20;

interface KeyOptions {
  retentionPeriod(): number;
  /** The sender of the event that a commit of the serving runtime answers. */
  senderOf(commit: Commit): DID | undefined;
}

/** It must come ahead of the other hooks, which might refuse a repeat for what its first commit did. */
export function keyCommits(
  context: Context,
  { retentionPeriod, senderOf }: KeyOptions,
): CommitHook {
  const principalOf = (commit: Commit, session: Session): DID =>
    commit.answers && senderOf(commit) || authorOf(commit, session).by;
  return {
    needs(commit, session, load) {
      if (!commit.idempotency) return;
      const principal = principalOf(commit, session);
      load.content(recordKey(principal, commit.idempotency.key));
      context.personalAllowance.expect(session.openIn!, principal);
    },
    check(commit, session, attempt) {
      if (!commit.idempotency) return;
      const { key, request, elsewhere } = commit.idempotency;
      const record = recordIn(attempt.document(recordKey(authorOf(commit, session).by, key)));
      if (!record) return;
      checkSameRequest(record, request);
      if (elsewhere && elsewhere === record.elsewhere) return;
      throw new ConflictError("A request with this idempotency key has been applied", {
        code: "repeated",
      });
    },
    review(commit, session, attempt) {
      if (!commit.idempotency || commit.idempotency.hasFailed) return;
      const { key, request, result, elsewhere } = commit.idempotency;
      const principal = authorOf(commit, session).by;
      const place = recordKey(principal, key);
      if (recordIn(attempt.document(place))) return;
      const record: KeyRecord = {
        request,
        needs: levelNeededFor(commit, principal, attempt.space),
        ...result !== undefined && { result },
        ...elsewhere && { elsewhere },
        ...changesAccess(commit) && { changesAccess: true },
      };
      // A result may be as deep as a document.
      acceptJson(record as Json, -1);
      attempt.write(place, [["set", [], record as Json]]);
      const bytes = attempt.spaceBytes + storedBytes(place, attempt.document(place).triedSize);
      checkRoom(context, attempt, { commit, principal, bytes });
    },
    derive({ documents }) {
      const records = documents.filter(({ key }) => isRecordKey(key));
      if (records.length === 0) return undefined;
      const mark = { ...NO_WATERMARK, era: retentionPeriod() + SPARE_PERIODS };
      return {
        watermarks: records.map(({ space, key }) => ({
          space: space.did,
          key: sessionOfKey(key)!,
          mark,
        })),
      };
    },
  };
}

function changesAccess({ access, invites, idempotency }: Commit): boolean {
  return !!(access?.length || invites?.length || idempotency?.changesAccess);
}

/** The limits on a record, besides those that the stage sets on every write. `bytes` is the space with it. */
function checkRoom(
  { settings, quota }: Context,
  { space, isExempt }: Attempt,
  { commit, principal, bytes }: { commit: Commit; principal: DID; bytes: number },
): void {
  if (isExempt) return quota.check(space, { bytes: bytes - HEADROOM });
  if (allows(settings, { space, principal, needs: "WRITE" })) return;
  // Anyone can be a reader by "*", so such a one stores only what a handler for readers lets them.
  if (!isMember(space, principal) && commit.needs !== "READ") throw needsLevel(space.did, "WRITE");
  quota.checkForReader(space, { bytes, isPersonal: true });
}
