import {
  type AccessChange,
  type AccessList,
  firstList,
} from "../../protocol/access/access_list.ts";
import { parentIn, parentOfList } from "../../protocol/access/grantees.ts";
import type { Signer } from "../../protocol/identity/identity.ts";
import { PIECE_INDEX, ROOT_PIECE, ROOT_RESERVED } from "../../protocol/pieces/pieces.ts";
import type { RunnerStorage } from "../documents/runner_storage.ts";
import { deleteIfRejected } from "./unused_space.ts";

/**
 * Makes an `inSpace` space on a server that runs the patterns. Its guests come in with the commit
 * that reserves its root's id for `pattern`, so that none can take the id. Unserved, a writer can
 * replace any piece anyway.
 */
export async function createServedSpace(
  storage: RunnerStorage,
  { key, list, pattern }: { key: Signer; list: AccessList; pattern: string },
): Promise<void> {
  const makerAlone = firstList(storage.principal, {}, parentOfList(list));
  const space = await storage.createSpace(makerAlone, key);
  try {
    await storage.commit(space, {
      writes: [
        [PIECE_INDEX, [["set", [ROOT_PIECE], pattern]]],
        [ROOT_RESERVED, [["set", [], true]]],
      ],
      // The owners of its ancestors are in from the start, and may have made a piece already.
      creates: [PIECE_INDEX],
      access: Object.entries(list).filter(([grantee]) => !parentIn(grantee)) as AccessChange[],
    });
  } catch (error) {
    // Such as for a list with a deleted group.
    await deleteIfRejected(storage, space, error);
    throw error;
  }
}
