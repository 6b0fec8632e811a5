// What the lists in the export of a tree become in its copy.
import { isLevel, type Level } from "../../../protocol/access/access_list.ts";
import { type Grantee, groupIn, isNamed } from "../../../protocol/access/grantees.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { rootOf } from "../../../protocol/identity/space_did.ts";
import { badInput } from "../terminal/exit.ts";
import type { SpaceLine } from "./tree_file.ts";

/** A space to make. It and the groups in its grants are named by their DIDs in the export. */
export interface PlannedSpace {
  readonly space: DID;
  readonly parent?: DID;
  readonly revoked: DID[];
  readonly grants: (readonly [Grantee, Level, until?: number])[];
  /** Where the copy differs from the export, a sentence each. */
  readonly notes: string[];
}

interface Circumstances {
  readonly importer: DID;
  /** The space that the copy goes under. */
  readonly parent: DID | undefined;
  readonly now: number;
}

const WAYS_OUT =
  "so nothing was imported. Take that entry out of the file, or add --without-access";

/** Throws if the copy can't have the same access. The importer is left out of the top, which they will own. */
export function planAccess(
  spaces: ReadonlyMap<DID, SpaceLine>,
  { importer, parent: above, now }: Circumstances,
): PlannedSpace[] {
  return [...spaces.values()].map(({ space, parent, access, until = {}, continues = [] }) => {
    const planned: PlannedSpace = { space, parent, revoked: [], grants: [], notes: [] };
    if (access[importer] === "NONE") {
      throw badInput(`You were revoked in ${space}, and could not write its copy, ${WAYS_OUT}`);
    }
    for (const [grantee, entry] of Object.entries(access) as [Grantee, string][]) {
      const [group, end] = [groupIn(grantee), until[grantee]];
      const hasEnded = end <= now;
      if (grantee === importer && (!parent || hasEnded)) continue;
      if (continues.includes(grantee)) {
        planned.notes.push(
          `In the copy of ${space}, ${grantee} has no access after ${
            new Date(end).toISOString()
          }. ` +
            `In the original, some goes on.`,
        );
      }
      if (!isLevel(entry) || hasEnded) {
        if (isNamed(grantee)) planned.revoked.push(grantee);
        continue;
      }
      if (group && !spaces.has(group) && !(above && rootOf(above) === rootOf(group))) {
        throw badInput(
          `The list of ${space} has ${grantee}, which is neither in the export ` +
            `nor in the tree of a --parent, ${WAYS_OUT}`,
        );
      }
      planned.grants.push(end === undefined ? [grantee, entry] : [grantee, entry, end]);
    }
    if (!parent && access[importer] !== "OWNER") {
      planned.notes.push("You are an OWNER of the copy, which the export does not say.");
    }
    return planned;
  });
}

export function planWithoutAccess(spaces: ReadonlyMap<DID, SpaceLine>): PlannedSpace[] {
  return [...spaces.values()]
    .map(({ space, parent }) => ({ space, parent, revoked: [], grants: [], notes: [] }));
}
