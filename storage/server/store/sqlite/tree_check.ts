import type { DatabaseSync } from "node:sqlite";
import type { AccessList } from "../../../../protocol/access/access_list.ts";
import { parentIn, parentOfList } from "../../../../protocol/access/grantees.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { isChildDID, rootOf } from "../../../../protocol/identity/space_did.ts";

/** Checks that a store's spaces form trees, and that a server would find each child from its parent. */
export class TreeCheck {
  /** The parent, if any, of each space that has a list to go by. */
  readonly #parents = new Map<DID, DID | undefined>();

  add(space: DID, list: AccessList): void {
    this.#parents.set(space, parentOfList(list));
  }

  /** Call it once every list has been added. */
  *problems(db: DatabaseSync): Generator<string> {
    const recorded = recordedParents(db);
    for (const [space, parent] of this.#parents) {
      if (parent ? !isChildDID(space) || rootOf(parent) !== rootOf(space) : isChildDID(space)) {
        yield `The access list of ${space} does not name a parent in its tree`;
      } else if (parent && !this.#parents.has(parent)) {
        yield `The parent of ${space} is missing or deleted`;
      } else if (recorded.get(space) !== parent) {
        yield `Space ${space} is not recorded as a child of its parent`;
      }
    }
  }
}

function recordedParents(db: DatabaseSync): Map<unknown, DID | undefined> {
  // A store of an earlier format has no children, and lacks their index.
  if (!db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'parents'").get()) return new Map();
  const rows = db.prepare("SELECT space, grantee FROM memberships WHERE grantee GLOB 'parent:*'");
  return new Map(rows.all().map(({ space, grantee }) => [space, parentIn(grantee as string)]));
}
