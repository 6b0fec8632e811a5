// Invites add up: a member holds the highest level that they were given and that has not ended.
import { isLevel, type Level, permits } from "../../../protocol/access/access_list.ts";
import type { Ending, Grant } from "./terms.ts";

/** What an entry gives, now and after it has ended. Levels fall along it, and ends rise. */
export function scheduleOf(entry: unknown, ending: Ending | undefined): Grant[] {
  return isLevel(entry) ? [{ level: entry, until: ending?.at }, ...ending?.then ?? []] : [];
}

/** Whether `grant` gives all that `other` does, for at least as long. */
export function covers(grant: Grant, other: Grant): boolean {
  return permits(grant.level, other.level) &&
    (grant.until ?? Infinity) >= (other.until ?? Infinity);
}

/** Adds a grant that none in `schedule` covers. */
export function extended(schedule: readonly Grant[], grant: Grant): Grant[] {
  return [...schedule.filter((held) => !covers(grant, held)), grant]
    .sort((a, b) => permits(a.level, b.level) ? -1 : 1);
}

export type EntryChange = readonly [
  level: Level | null,
  until?: number,
  afterwards?: Omit<Ending, "at">,
];

/** The change that gives an entry a schedule. An empty one removes it. */
export function entryFor([first, ...then]: readonly Grant[], rejoins?: true): EntryChange {
  return [first?.level ?? null, first?.until, {
    ...then.length > 0 &&
      { then: then.map(({ level, until }) => until ? { level, until } : { level }) },
    ...rejoins && { rejoins },
  }];
}
