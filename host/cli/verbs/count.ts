import type { Command } from "commander";
import type { Counts } from "../../../protocol/count/types.ts";
import type { CollectionPlace } from "../../controller/options.ts";
import { type FilterFlags, filterOf, withFilter } from "../arguments/filter.ts";
import { scopeOption, wholeNumber } from "../arguments/options.ts";
import { type ItemFlags, type Items, withItems, withUnder } from "../connection/items.ts";
import { spaceVerb } from "../connection/session.ts";
import { watchStates } from "../connection/watch_states.ts";
import { badInput } from "../terminal/exit.ts";
import { jsonText, print, printResult } from "../terminal/output.ts";

interface Flags extends ItemFlags, CollectionPlace, FilterFlags {
  readonly by?: string;
  readonly watch?: boolean;
  readonly count?: number;
}

export function addCountVerb(program: Command): void {
  withFilter(withUnder(spaceVerb(program, "count <collection>", {
    summary: "print how many items of a collection meet some conditions",
    examples: [`count tasks --where '{"done": false}'`, "count tasks --by status --watch --json"],
  })))
    .option("--by <field>", "one count for each value of this field", (text) => text.trim())
    .option("--watch", "print the count again whenever it changes")
    .option("--count <n>", "with --watch, stop after this many", wholeNumber)
    .addOption(scopeOption())
    .action(count);
}

async function count(given: string, flags: Flags): Promise<void> {
  const { by, scope } = flags;
  if (flags.count !== undefined && !flags.watch) throw badInput("--count goes with --watch");
  const [collection, query] = [given.trim(), {
    ...await filterOf(flags),
    ...by !== undefined && { by },
  }];
  const show = (count: number | Counts) => {
    if (typeof count === "number") return printResult({ count }, [`${count}`], flags);
    printResult({ counts: count }, count.map((entry) => jsonText(entry)), flags);
    if (flags.watch && !flags.json) print("");
  };
  if (flags.watch) {
    return await watchStates<number | Counts, Items>(flags, {
      open: withItems,
      watch: (space, listener, signal) =>
        space.watchCount(collection, query, listener, { scope, signal }),
      show,
    });
  }
  show(
    await withItems(
      { ...flags, intent: "read" },
      (space) => space.count(collection, query, { scope }),
    ),
  );
}
