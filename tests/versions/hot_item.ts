import { assertEquals } from "@std/assert";
import { setImmediate } from "node:timers/promises";
import type { Cell } from "../../mod.ts";

const MAX_EDITS = 2_000;

/**
 * As an older client, increments `n` at every turn of the event loop until the item is migrated.
 * Returns how many of the increments landed.
 */
export async function editUntilOutdated(cell: Cell<{ n: number }>): Promise<number> {
  const edits: Promise<unknown>[] = [];
  const refusals = new Set<string>();
  let landed = 0;
  while (refusals.size === 0 && edits.length < MAX_EDITS) {
    edits.push(cell.key("n").increment().then(() => landed++, ({ code }) => refusals.add(code)));
    await setImmediate();
  }
  await Promise.all(edits);
  assertEquals([...refusals], ["outdated"]);
  return landed;
}
