import { assert, assertEquals } from "@std/assert";
import { SearchCondition } from "../../protocol/query/search.ts";
import { tracker } from "../across/support.ts";
import { record } from "../support/observe.ts";
import { search } from "./support.ts";

/** Going through it costs a batch about 3,000 visits for a principal's first search, and 400 for a later one. */
const LONG = "filler ".repeat(14_000);
const SEARCHES = 60;

for (const kind of ["queries", "counts", "queries across spaces"]) {
  Deno.test(`a commit of a long text tests only some of a principal's searching ${kind}`, async () => {
    await using world = await tracker({ projects: 1, issues: 1 });
    const [space] = world.projects;
    const his = kind.endsWith("spaces")
      ? world.bob.client.collection({ under: world.org }, "issues")
      : world.bob.client.collection(space, "issues");
    const words = Array.from({ length: SEARCHES }, (_, i) => `w${i}x`);
    const views = words.map((word) =>
      kind === "counts" ? his.count({ search: search(word) }) : his.query({ search: search(word) })
    );
    for (const view of views) record(view as never);
    await world.idle();

    /** Writes a title, and returns how many searches its batch tested against it. */
    const write = async (title: string) => {
      const { matches } = SearchCondition.prototype;
      const tested = new Set<string>();
      SearchCondition.prototype.matches = function (item) {
        const isInBatch = /applyChanges|applyMoves|itemsChanged/.test(new Error().stack!);
        if (isInBatch) tested.add(this.text);
        return matches.call(this, item);
      };
      try {
        await world.alice.client.collection(space, "issues").cell("i0").set({ title });
        await world.idle();
      } finally {
        SearchCondition.prototype.matches = matches;
      }
      return tested.size;
    };
    const sizes = () =>
      Promise.all(views.map(async (view) => {
        const value = await view.get({ fresh: true });
        return typeof value === "number" ? value : value.items.length;
      }));

    assertEquals(await write("short"), SEARCHES);
    const tested = await write(`${LONG} w0x w59x`);
    assert(tested > 0 && tested < SEARCHES / 3, `It tested ${tested}`);
    assertEquals(await sizes(), words.map((_, i) => +(i === 0 || i === 59)));
  });
}
