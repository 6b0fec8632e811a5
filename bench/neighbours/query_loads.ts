// Loads that a member with READ can cause.
import type { Query } from "../../mod.ts";
import { times } from "../peers/workloads/measure.ts";
import { connect, filledSpace, itemId, type Load, settle, type Site, task } from "./load.ts";

/** A filled collection, with its owner's handle, and a way for a reader to open queries and keep them. */
async function collection(site: Site, count: number, item: (i: number) => unknown) {
  const [owner, reader] = [await connect(site), await connect(site)];
  const space = await filledSpace(owner, count, item);
  const open = (queries: Query[]) =>
    settle(queries.map((query) => {
      const live = reader.collection(space, "items").query(query);
      live.subscribe(() => {});
      return live.get();
    }));
  return { items: owner.collection(space, "items"), open, synced: () => reader.synced() };
}

/** Queries that no index decides. The first match of each is item 9,000, far into the collection. */
function filtered(count: number): Query[] {
  return times(count, (k) => ({
    where: { priority: { gt: 8_999 + k / count } },
    orderBy: "$id",
    limit: 1,
  }));
}

/** Distinct queries whose pages each have all of 1,000 items. */
function wholePages(count: number): Query[] {
  return times(count, (k) => ({ where: { n: { gt: -1 - k } }, limit: 1_000 }));
}

export const QUERY_LOADS: Record<string, Load> = {
  "queries-delete": {
    async prepare(site) {
      const { items, open, synced } = await collection(site, 9_500, task);
      await open(filtered(200));
      return () => items.cell(itemId(9_000)).delete().then(synced);
    },
  },
  "queries-open": {
    async prepare(site) {
      const { open } = await collection(site, 9_500, task);
      return () => open(filtered(300));
    },
  },
  "pages-open": {
    async prepare(site) {
      const { open } = await collection(site, 1_000, (n) => ({ n }));
      return () => open(wholePages(750));
    },
  },
  "pages-edit": {
    async prepare(site) {
      const { items, open, synced } = await collection(site, 1_000, (n) => ({ n }));
      await open(wholePages(200));
      return async () => {
        for (let i = 0; i < 20; i++) await items.cell(itemId(i)).key("note").set(i).then(synced);
      };
    },
  },
  "long-strings": {
    async prepare(site) {
      const fields = ["a", "b", "c", "d"];
      const item = (i: number) =>
        Object.fromEntries(fields.map((field) => [field, `${i}`.padEnd(250, "é")]));
      const { open } = await collection(site, 2_000, item);
      const queries = fields.flatMap((first) =>
        fields.map((second): Query => ({ orderBy: { [first]: "asc", [second]: "desc" }, limit: 1 }))
      );
      return () => open(queries);
    },
  },
  "index-build": {
    async prepare(site) {
      const { open } = await collection(site, 50_000, task);
      return () => open([{ where: { done: false }, orderBy: "rank", limit: 50 }]);
    },
  },
};
