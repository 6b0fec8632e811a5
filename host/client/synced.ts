import type { DID } from "../../protocol/identity/did.ts";
import type { Core } from "../core/core.ts";

/** Waits for the loads and writes so far in one space, or without one, in all. */
export async function whenSynced(
  { link, mirror, transactions, writes }: Core,
  did?: DID,
): Promise<void> {
  const busy = writes.order.busySpaces.filter((space) => !did || space === did);
  if (busy.length > 0) await Promise.all(busy.map((space) => transactions.settled(space)));
  if (!did) await link.call("synced");
  else await mirror.inSpace(did, (space) => link.request((id) => ["synced", id, space.id]));
}
