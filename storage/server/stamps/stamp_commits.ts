// Records the stamps of applied commits, and refuses a stamp that comes again.
import type { Commit } from "../../../protocol/document/commit.ts";
import type { Stamp, StampRecord, TabRecord } from "../../../protocol/document/stamp.ts";
import { ProtocolError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Operation } from "../../../protocol/json/patch.ts";
import type { Settings } from "../../endpoint/settings.ts";
import type { CommitHook } from "../commit/commit_hook.ts";
import type { QueuedCommit } from "../commit/turns.ts";
import type { Session } from "../sessions/session.ts";

/** Past these, the oldest are forgotten, and a write that depends on them has an unknown outcome. */
const MAX_TABS = 128;
const MAX_GAPS = 16;
/** In a full space, a record that lists this many tabs forgets one for each that it adds. */
const TABS_WHEN_FULL = 4;

export const STAMPS_SUFFIX = " !stamps";

/**
 * The key of the document, which no client can name, that holds a principal's `StampRecord`. It counts
 * as one of their personal documents, so a reader's or a former member's does not keep a space full.
 */
export const stampsKey = (principal: DID): string => principal + STAMPS_SUFFIX;

interface StampOptions {
  readonly settings: Settings;
  retentionPeriod(): number;
  /** The events whose effects a commit of the serving runtime holds. */
  eventsOf(commit: Commit): readonly QueuedCommit[] | undefined;
}

export function stampCommits({ settings, retentionPeriod, eventsOf }: StampOptions): CommitHook {
  /** A commit without any effect records nothing, so one who may only read stores nothing this way. */
  const stampsOf = (commit: Commit, session: Session): [key: string, Stamp[]] | undefined => {
    const { stamp, answers, writes, access, invites } = commit;
    if (!stamp && !answers) return undefined;
    if (answers?.error || !(writes.length > 0 || access || invites || answers?.changed)) return;
    if (!answers) return [stampsKey(session.actor.principal), [stamp!]];
    const events = eventsOf(commit) ?? [];
    const stamps = events.flatMap(({ commit }) => commit.stamp ? [commit.stamp] : []);
    return stamps.length > 0 ? [stampsKey(events[0].session.actor.principal), stamps] : undefined;
  };
  return {
    needs(commit, session, load) {
      const stamped = stampsOf(commit, session);
      if (stamped) load.content(stamped[0]);
    },
    review(commit, session, attempt) {
      const [key, stamps] = stampsOf(commit, session) ?? [];
      if (!key) return;
      const record = attempt.document(key).draft.peek([]) as StampRecord ?? {};
      const isFull = attempt.spaceBytes >= settings.limits.spaceBytes;
      const maxTabs = isFull ? TABS_WHEN_FULL : MAX_TABS;
      attempt.note(key, recordStamps(record, stamps!, { era: retentionPeriod(), maxTabs }));
    },
  };
}

function recordStamps(
  record: StampRecord,
  stamps: readonly Stamp[],
  { era, maxTabs }: { era: number; maxTabs: number },
): Operation[] {
  const { tabs = {} } = record;
  const changed = new Map<string, TabRecord>();
  for (const stamp of stamps) {
    const [tab] = stamp;
    const before = changed.get(tab) ?? (Object.hasOwn(tabs, tab) ? tabs[tab] : undefined);
    // The tab may have been listed before, and its earlier writes have been applied then.
    const unlisted = record.forgotten === undefined ? undefined : forgottenBefore(stamp);
    changed.set(tab, advance(before ?? unlisted, stamp, era));
  }
  const patch: Operation[] = [];
  const added = [...changed.keys()].filter((tab) => !Object.hasOwn(tabs, tab)).length;
  const excess = added && Math.min(added, Object.keys(tabs).length + added - maxTabs);
  if (excess > 0) {
    const oldest = Object.entries(tabs).filter(([tab]) => !changed.has(tab))
      .sort(([, a], [, b]) => a.era - b.era).slice(0, excess);
    for (const [tab] of oldest) patch.push(["delete", ["tabs", tab]]);
    const eras = oldest.map(([, { era }]) => era);
    patch.push(["set", ["forgotten"], Math.max(record.forgotten ?? 0, ...eras)]);
  }
  for (const [tab, after] of changed) patch.push(["set", ["tabs", tab], after]);
  return patch;
}

function forgottenBefore([, n]: Stamp): TabRecord | undefined {
  return n > 1 ? { n: n - 1, era: 0, forgotten: n - 1 } : undefined;
}

function advance(before: TabRecord | undefined, [, n, oldest]: Stamp, era: number): TabRecord {
  const last = before?.n ?? 0;
  if (n <= last) {
    throw new ProtocolError("This write, or a later one of its tab, has been applied already", {
      code: "order",
    });
  }
  const gaps = [...before?.gaps ?? [], ...n > last + 1 ? [[last + 1, n - 1] as const] : []]
    .filter(([, end]) => end >= oldest);
  const forgotten = gaps.length > MAX_GAPS ? gaps.shift()![1] : before?.forgotten;
  return { n, era, ...gaps.length > 0 && { gaps }, ...forgotten! >= oldest && { forgotten } };
}
