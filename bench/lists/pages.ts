import type { Collection, Query } from "../../mod.ts";
import { print, type Trial } from "../organisations/report.ts";
import { type Issue, LATEST, PEOPLE } from "./issues.ts";

export const PAGE = 50;
export const ROUNDS = 300;

/** What the other pages are compared with. */
export const BY_EQUALITY: Query<Issue> = { where: { assignee: PEOPLE[3] } };

export async function timed(work: () => unknown): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

let asked = 0;

/**
 * A trial that gets the 50 latest matches of `query`, and throws unless there are `length`. The
 * first page, which may build an index, is got here, and its time is printed.
 */
export async function pageTrial(
  title: string,
  issues: Pick<Collection<Issue>, "query">,
  query: Query<Issue>,
  length = PAGE,
): Promise<Record<string, Trial>> {
  const trial = () =>
    timed(async () => {
      // The bound leaves out no item. It makes each query new, so that no open one answers it.
      const where = { ...query.where, updated: { lt: LATEST + ++asked } };
      const { items } = await issues
        .query({ ...query, where, orderBy: { updated: "desc" }, limit: PAGE }).get();
      if (items.length !== length) throw new Error(`${title}: ${items.length} items of ${length}`);
    });
  print(`${title}, the first time`, await trial());
  return { [title]: trial };
}
