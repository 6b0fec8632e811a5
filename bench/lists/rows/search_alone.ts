// A search's indexes against FTS5 on equal terms: on this thread, and reading the items from one table.
import { Plan } from "../../../protocol/query/plan.ts";
import { CollectionIndexes } from "../../../storage/server/search/collection_indexes.ts";
import { SearchPlan } from "../../../storage/server/search/search_plan.ts";
import { medians, print, printRatio } from "../../organisations/report.ts";
import { openFts5, SEARCHES } from "../fts5.ts";
import { idOf, issue } from "../issues.ts";
import { PAGE, timed } from "../pages.ts";
import { SIZES } from "../site.ts";

const planFor = (text: string) =>
  new Plan({ search: { text, fields: ["title", "body"] }, orderBy: { updated: "desc" } });

export default async function (): Promise<void> {
  using fts5 = await openFts5();
  const indexes = new CollectionIndexes(() => {});
  for (const recipe of new SearchPlan(planFor("any")).recipes) indexes.hold(recipe);
  const items = Array.from({ length: SIZES.large }, (_, n) => ({ id: idOf(n), value: issue(n) }));
  print("Indexing 200,000 issues", await timed(() => items.forEach((item) => indexes.set(item))));
  print("Their indexes are counted as", indexes.memory / 2 ** 20, "MiB");
  for (const [kind, text] of Object.entries(SEARCHES)) {
    for (const recipe of new SearchPlan(planFor(text)).recipes) {
      for (let step; (step = recipe.nextStep?.(indexes.get(recipe)));) step();
    }
    const search = () => {
      const plan = planFor(text);
      const numbers = new SearchPlan(plan).find(indexes, plan.range, PAGE)
        .map(({ item }) => Number(item.replace("issue", "")));
      const { length } = fts5.load(numbers);
      if (length !== PAGE) throw new Error(`${length} items for "${text}"`);
    };
    const [ours, theirs] = await medians(60, {
      [`The latest 50 for ${kind}`]: () => timed(search),
      "The same by FTS5": fts5.trial(text, "updated"),
    });
    printRatio("against FTS5", ours / theirs, 2);
  }
  const edit = (change: () => object) => () =>
    timed(() =>
      items.slice(0, 1_000).forEach(({ id, value }) =>
        indexes.set({ id, value: { ...value, ...change() } })
      )
    );
  let edits = 0;
  await medians(9, { "1,000 edits of a title": edit(() => ({ title: `Edit ${edits++}` })) });
  await medians(9, { "1,000 edits of no indexed field": edit(() => ({ due: edits++ })) });
}
