import type { ServeOptions } from "../../host/server/mod.ts";
import type { Query } from "../../mod.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { Plan } from "../../protocol/query/plan.ts";
import type { StoreCall } from "../../storage/server/store/wrap_store.ts";
import type { Message } from "../support/network.ts";
import { RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

export const idOf = (i: number): string => `i${String(i).padStart(4, "0")}`;

/** The request for queries of the items, whose watches are numbered from `first`. */
export function watching(queries: readonly Query[], first = 10): Message {
  const nameOf = (query: Query) => `view:${JSON.stringify(["query", ":item:items/", query])}`;
  return { type: "watch", watches: queries.map((query, i) => [first + i, 1, nameOf(query)]) };
}

/** What became of each watch: its error's code, or `"page"`. */
export function fatesIn(replies: readonly Message[]): string[] {
  return replies.toSorted((a, b) => a.watch - b.watch).map(({ error }) => error?.code ?? "page");
}

/** A space with items, and raw clients of Alice, who owns it, and of Bob, who can read. */
export async function withItems(count: number, item: (i: number) => Json, options?: ServeOptions) {
  const world = await World.shared("READ", options);
  const hers = await RawClient.inSpace(world, "alice", world.space);
  const his = await RawClient.inSpace(world, "bob", world.space);
  /** A commit of Alice's that sets or deletes the first `count` items. */
  const setting = (count: number, item: (i: number) => Json | undefined) =>
    hers.commit("", null, {
      writes: Array.from({ length: count }, (_, i) => [
        `:item:items/${idOf(i)}`,
        [item(i) === undefined ? ["delete", []] : ["set", [], item(i)]],
      ]),
    });
  await hers.send(setting(count, item));
  /** Calls back before each call of one kind to the store. */
  const onCall = (kind: StoreCall, listener: () => void) =>
    world.faults.intercept = (call, perform) => (call === kind && listener(), perform());
  return Object.assign(world, { hers, his, setting, onCall });
}

/** SQL for a SQLite store's entries, with those that only its log has. */
export const ENTRIES = "(SELECT * FROM entries UNION SELECT * FROM pending_entries)";

/** The ids of the items that are in a plan's result, joined in its order. */
export function resultOf(plan: Plan, items: Record<string, Json>): string {
  return Object.entries(items).map(([id, value]) => ({ id, key: plan.keyOf(id, value)! }))
    .filter(({ key }) => key).sort((a, b) => a.key < b.key ? -1 : +(a.key > b.key))
    .map(({ id }) => id).join("");
}
