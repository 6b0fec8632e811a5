import { assert, assertEquals } from "@std/assert";
import { PART_LENGTH, searchedParts } from "../../protocol/query/searched_text.ts";
import { wordsOf } from "../../protocol/query/words.ts";
import { TermIndex } from "../../storage/server/search/term_index.ts";
import { seededRandom } from "../support/manual_clock.ts";

const newIndex = () =>
  new TermIndex({ partsOf: (item) => searchedParts(item, [{ path: ["a"] }]), termsIn: wordsOf });
const setting = (index: TermIndex, slot: number, a: string) =>
  index.set(slot, { id: "", value: { a } });

function slotsWith(index: TermIndex, prefix: string): number[] {
  const passed = new Uint8Array(100);
  index.narrow({ passed, tests: 0, size: 100 }, [prefix]);
  return [...passed.keys()].filter((slot) => passed[slot]);
}

Deno.test("a long text is indexed in short steps, and one that is left halfway leaves nothing", () => {
  const index = newIndex();
  const steps = [...setting(index, 0, `${"无法打开页面".repeat(5_000)} end`)];
  assert(steps.length > 3 && Math.max(...steps) <= 2 * PART_LENGTH + 1);
  assertEquals(slotsWith(index, "end"), [0]);
  setting(index, 0, "half ".repeat(5_000)).take(2).toArray();
  setting(index, 0, "short").toArray();
  assertEquals(["end", "页面", "half", "short"].map((word) => slotsWith(index, word)), [
    [],
    [],
    [],
    [0],
  ]);
});

Deno.test("sweeps and merges take many steps, and lose none of the writes between them", () => {
  const random = seededRandom(3);
  const below = (n: number) => Math.floor(random() * n);
  const [index, texts] = [newIndex(), new Map<number, string>()];
  const write = (slot: number) => {
    if (below(6) === 0) return texts.delete(slot), index.delete(slot);
    const stem = "a" + "bc"[below(2)];
    texts.set(slot, Array.from({ length: 150 }, () => stem + below(1e6)).join(" "));
    setting(index, slot, texts.get(slot)!).toArray();
  };
  const check = () => {
    for (const prefix of ["a", "ab", "ac", "ab12"]) {
      const expected = [...texts].filter(([, text]) => text.includes(prefix)).map(([slot]) => slot);
      assertEquals(slotsWith(index, prefix), expected.sort((a, b) => a - b), prefix);
    }
  };
  for (let slot = 0; slot < 60; slot++) write(slot);
  for (const prefix of ["ab", "ac", "a"]) {
    const sweep = index.sweep();
    const steps = { sweep: 0, merge: 0 };
    for (let isSwept = false; !isSwept || index.postings.needsMerging(prefix);) {
      if (!(isSwept = sweep.next().done!)) steps.sweep++;
      if (index.postings.needsMerging(prefix)) index.postings.mergeSome(prefix), steps.merge++;
      write(below(60)), write(below(60));
      check();
    }
    assert(steps.sweep > 2 && steps.merge > 2, JSON.stringify(steps));
    assertEquals(index.postings.under(prefix).length, 1);
  }
});
