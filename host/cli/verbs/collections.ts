import { type Command, Option } from "commander";
import { orderFromText } from "../../../protocol/query/order_text.ts";
import { MAX_LIMIT } from "../../../protocol/query/limits.ts";
import type { Page, Query } from "../../../protocol/query/types.ts";
import type { CollectionPlace } from "../../controller/options.ts";
import { badInput } from "../terminal/exit.ts";
import { readJson } from "../terminal/input.ts";
import { type FilterFlags, filterOf, withFilter } from "../arguments/filter.ts";
import { scopeOption, wholeNumber } from "../arguments/options.ts";
import { jsonText, print, printResult, say } from "../terminal/output.ts";
import { type ItemFlags, type Items, withItems, withUnder } from "../connection/items.ts";
import { spaceVerb, withSpace } from "../connection/session.ts";
import { watchStates } from "../connection/watch_states.ts";

interface Flags extends ItemFlags, CollectionPlace, FilterFlags, Omit<Query, "where" | "search"> {
  readonly all?: boolean;
  readonly watch?: boolean;
  readonly count?: number;
}

export function addCollectionVerbs(program: Command): void {
  withFilter(withUnder(spaceVerb(program, "query <collection>", {
    summary: "print the items of a collection that meet some conditions",
    examples: [
      `query tasks --where '{"done": false}' --order-by due:desc --limit 20`,
      `query tasks --where '{"labels": {"contains": "bug"}}' --order-by title:asc-folded`,
      "query tasks --search 'log in' --search-fields title,body",
      "query tasks --all",
      "query tasks --watch --json",
    ],
  })))
    .option("--order-by <fields>", "one or two fields, such as due:desc,title", orderFromText)
    .option("--limit <n>", "the items in a page", wholeNumber)
    .option("--after <cursor>", "where the page before ended", (text) => text.trim())
    .addOption(new Option("--all", "go on through every page").conflicts("watch"))
    .option("--watch", "print the page again whenever it changes")
    .option("--count <n>", "with --watch, stop after this many pages", wholeNumber)
    .addOption(scopeOption())
    .action(query);

  const item = program.command("item").description("add to a collection");
  spaceVerb(item, "add <collection> <json>", {
    summary: "store a new item, given as JSON, as @FILE, or as - for stdin, and print its id",
    examples: [`item add tasks '{"title": "Paint", "done": false}'`],
  }).addOption(scopeOption()).action(async (collection: string, json: string, flags: Flags) => {
    const value = await readJson(json);
    const id = await withSpace(
      { ...flags, intent: "write" },
      (space) => space.add(collection.trim(), value, { scope: flags.scope }),
    );
    printResult({ id }, [id], flags);
  });
}

async function query(given: string, flags: Flags): Promise<void> {
  const { orderBy, after, scope, all, limit = all ? MAX_LIMIT : undefined } = flags;
  if (flags.count !== undefined && !flags.watch) throw badInput("--count goes with --watch");
  const [collection, query] = [
    given.trim(),
    { ...await filterOf(flags), orderBy, limit, after } as Query,
  ];
  const show = (page: Page<unknown>) =>
    printResult(page, flags.json ? [] : page.items.map((item) => jsonText(item)), flags);
  if (flags.watch) {
    return await watchStates<Page<unknown>, Items>(flags, {
      open: withItems,
      watch: (space, listener, signal) =>
        space.watchQuery(collection, query, listener, { scope, signal }),
      show(page) {
        show(page);
        if (!flags.json) print("");
      },
    });
  }
  await withItems({ ...flags, intent: "read" }, async (space) => {
    let next = after;
    do {
      const page = await space.query(collection, { ...query, after: next }, { scope });
      show(page);
      next = page.next;
    } while (all && next);
    if (next && !flags.json) say(`There are more: add --all, or --after ${next}`);
  });
}
