// Lists, explanations and histories of access, as lines for people.
import type { Access, Members } from "../../../protocol/access/access_list.ts";
import type { SpaceEntry } from "../../../protocol/access/directory.ts";
import type { AccessExplanation, AccessReason } from "../../../protocol/access/explanation.ts";
import { groupKey, parentKey } from "../../../protocol/access/grantees.ts";
import type { AccessRecord } from "../../../protocol/access/history.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import { timeText } from "../arguments/times.ts";

const REASONS: Record<AccessReason, string> = {
  revoked: "revoked here or in an ancestor",
  ancestor: "owns an ancestor",
  named: "named on the list",
  group: "in a group on the list",
  anyone: "the list admits anyone",
  unlisted: "no entry admits them",
  disabled: "disabled on this server",
  service: "a service DID",
};

interface Entry {
  readonly level: Access | null;
  readonly grantee: string;
  readonly space?: DID;
  readonly until?: number;
}

function entryLine({ level, grantee, space, until }: Entry): string {
  return [
    (level ?? "none").padEnd(5),
    grantee,
    space && `in ${space}`,
    until !== undefined && `until ${timeText(until)}`,
  ].filter(Boolean).join(" ");
}

export function memberLines({ principals, groups = {}, parent, anyone }: Members): string[] {
  const entries: Entry[] = [
    ...parent ? [{ grantee: parentKey(parent), level: "OWNER" } as const] : [],
    ...Object.entries(principals).map(([grantee, level]) => ({ grantee, level })),
    ...Object.entries(groups).map(([space, level]) => ({ grantee: groupKey(space as DID), level })),
    ...anyone ? [{ grantee: "*", level: anyone }] : [],
  ];
  return entries.map(entryLine);
}

export function explanationLines({ level, reason, entries }: AccessExplanation): string[] {
  const verdict = reason ? `${level}: ${REASONS[reason]}` : level;
  return [verdict, ...entries.map((entry) => `  ${entryLine(entry)}`)];
}

export function recordLine({ at, principal, cause, by, via, ...entry }: AccessRecord): string {
  return [
    at === undefined ? "-" : timeText(at),
    entryLine({ ...entry, grantee: principal }),
    `(${cause}${by ? ` by ${by}` : ""}${via ? ` via ${via}` : ""})`,
  ].join(" ");
}

/** Each space is indented under its parent, if that is among them. */
export function treeLines(spaces: readonly SpaceEntry[]): string[] {
  const listed = new Set(spaces.map(({ space }) => space));
  const children = new SetMap<DID | undefined, SpaceEntry>();
  for (const entry of spaces) {
    children.add(entry.parent && listed.has(entry.parent) ? entry.parent : undefined, entry);
  }
  const linesUnder = (parent: DID | undefined, indent: string): string[] =>
    [...children.get(parent)].flatMap(({ space, level }) => [
      entryLine({ level, grantee: indent + space }),
      ...linesUnder(space, `${indent}  `),
    ]);
  return linesUnder(undefined, "");
}
