import { assertEquals } from "@std/assert";
import { isWithin, type KeyRange } from "../../protocol/query/key_range.ts";
import { RangeSet } from "../../storage/server/queries/range_set.ts";
import { seededRandom } from "../support/manual_clock.ts";

Deno.test("a range set finds what a look at every range finds, as ranges come, move and go", () => {
  const random = seededRandom(1);
  const below = (n: number) => Math.floor(random() * n);
  const key = () => below(36 * 4).toString(36);
  const [set, model] = [new RangeSet<number>(), new Map<number, KeyRange>()];
  for (let step = 0; step < 5_000; step++) {
    const member = below(60);
    if (random() < 0.3) {
      model.delete(member);
      set.delete(member);
    } else {
      model.set(member, [model.get(member)?.[0] ?? key(), key()]);
      set.set(member, model.get(member)!);
    }
    const [sought, found] = [key(), new Set<number>()];
    set.collect(sought, found);
    assertEquals(found, new Set(model.keys().filter((one) => isWithin(sought, model.get(one)!))));
  }
});
