import type { Entry } from "../../../protocol/access/access_list.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { call } from "../../controller/internals.ts";
import type { ClientFlags } from "../connection/session.ts";
import { jsonText, print, say } from "../terminal/output.ts";
import { printSpace } from "./export_space.ts";
import { inGroups } from "./in_groups.ts";
import { TREE_FORMAT } from "./records.ts";
import { type RemoteSpace, withRemoteSpace } from "./remote.ts";
import type { SpaceLine, TreeCounts } from "./tree_file.ts";

/** Prints a space and its descendants: first all their lists, and then the content of each. */
export function exportTree(flags: ClientFlags): Promise<TreeCounts> {
  return withRemoteSpace({ ...flags, intent: "read" }, async (remote) => {
    const lines = await readLists(remote);
    print(jsonText({ postern: TREE_FORMAT, spaces: lines.length }));
    for (const line of lines) print(jsonText(line));
    const counts = { spaces: lines.length, documents: 0, blobs: 0 };
    for (const { space } of lines) {
      const { documents, blobs } = await printSpace({ ...remote, space });
      counts.documents += documents;
      counts.blobs += blobs;
    }
    return counts;
  });
}

/** Parents come first. Those who were revoked above the top get a mark there, so that no copy admits them. */
async function readLists({ client, space: top }: RemoteSpace): Promise<SpaceLine[]> {
  const lines = new Map<DID, SpaceLine & { readonly access: Record<string, Entry> }>();
  const isMarked = (space: DID | undefined, principal: DID): boolean => {
    const line = space && lines.get(space);
    return !!line && (line.access[principal] === "NONE" || isMarked(line.parent, principal));
  };
  for (let level = [top]; level.length > 0;) {
    const lists = await inGroups(
      level,
      (space) =>
        call(client, { space, kind: "exportList", args: { withAncestors: space === top } }),
    );
    lists.forEach(({ parent, access, until, continues, revokedAbove }, i) => {
      const space = level[i];
      lines.set(space, {
        space,
        ...space !== top && { parent },
        access: { ...access },
        ...Object.keys(until).length > 0 && { until },
        ...continues.length > 0 && { continues },
      });
      for (const principal of revokedAbove) {
        if (!isMarked(parent, principal)) lines.get(top)!.access[principal] = "NONE";
      }
      if (space !== top || !parent) return;
      say(
        "The export leaves out who owns the spaces above this one, " +
          "and may lack revokes in those that you can't read.",
      );
    });
    level = lists.flatMap(({ children }) => children);
  }
  return [...lines.values()];
}
