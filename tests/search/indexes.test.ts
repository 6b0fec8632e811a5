import { assert, assertEquals } from "@std/assert";
import type { Json } from "../../protocol/json/json.ts";
import { Plan } from "../../protocol/query/plan.ts";
import { CollectionIndexes } from "../../storage/server/search/collection_indexes.ts";
import { SearchPlan } from "../../storage/server/search/search_plan.ts";
import { seededRandom } from "../support/manual_clock.ts";
import { search } from "./support.ts";

Deno.test("indexes find what a filter and a sort do, and stay small, through many edits", () => {
  const random = seededRandom(2);
  const below = (n: number) => Math.floor(random() * n);
  const word = (most = 4) =>
    Array.from({ length: 1 + below(most) }, () => "abcdéя"[below(6)]).join("");
  const planWith = (text: string, where: object) =>
    new Plan({ search: search(text), where, orderBy: { n: "desc" } });
  const filters = () => [
    {},
    { kind: { in: [below(4), null] }, n: { lt: below(100) } },
    { kind: { ne: below(4) }, tags: { contains: below(3) }, title: { ne: "a" } },
  ];
  const indexes = new CollectionIndexes(() => {});
  for (const where of filters()) {
    for (const recipe of new SearchPlan(planWith("a", where)).recipes) indexes.hold(recipe);
  }
  const items = new Map<string, { [field: string]: Json }>();
  const [memory, lengths] = [[] as number[], new Set<number>()];
  for (let round = 0; round < 20; round++) {
    for (let i = 0; i < 700; i++) {
      const id = `i${below(1_500)}`;
      if (below(5) === 0) items.delete(id), indexes.delete(id);
      else {
        const title = below(3) && items.get(id)?.title || `${word()} ${word()}, ${word()}`;
        items.set(id, { title, n: below(100), kind: below(5) || null, tags: [below(3), below(3)] });
        indexes.set({ id, value: items.get(id) });
      }
    }
    for (const where of filters()) {
      const plan = planWith(below(2) ? word(2) : `${word(1)} ${word(3)}`, where);
      const expected = [...items].map(([item, value]) => ({ item, key: plan.keyOf(item, value)! }))
        .filter(({ key }) => key).sort((a, b) => a.key < b.key ? -1 : 1).slice(0, 300);
      assertEquals(new SearchPlan(plan).find(indexes, plan.range, 300), expected);
      lengths.add(expected.length);
    }
    for (const { index } of indexes.held.values()) if (index.needsSweep) [...index.sweep!()];
    memory.push(indexes.memory);
  }
  assert(lengths.has(300) && lengths.size > 10);
  assert(memory[19] < 1.4 * memory[7], `${memory}`);
});
