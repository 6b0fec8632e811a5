// Opens counts of every kind of scan while the items change, and compares them with a plain count.
import { assertEquals } from "@std/assert";
import type { Counts, RuntimeClient } from "../../mod.ts";
import { didOf } from "../support/keys.ts";
import { seededRandom } from "../support/manual_clock.ts";

type Item = {
  status: string;
  n: number;
  labels?: string | string[];
  text: string;
  at: { floor: number };
};

const SIZE = 700;
const labelsOf = ({ labels }: Item) => Array.isArray(labels) ? labels : [];
const search = (text: string) => ({ text, fields: ["text"] });

/** Each count, with the groups in which it has an item. */
const CASES: [query: object, groupsOf: (item: Item, id: string) => unknown[] | false][] = [
  [{}, () => [""]],
  [{ where: { status: { in: ["c", "a"] } } }, (it) => it.status !== "b" && [""]],
  [{ where: { status: { in: [] } } }, () => false],
  [{ where: { n: { gte: 20, lt: 70 } } }, (it) => it.n >= 20 && it.n < 70 && [""]],
  [{ where: { n: { gt: 50 } }, by: "status" }, (it) => it.n > 50 && [it.status]],
  [
    { where: { status: { ne: "a" } }, by: "$.at.floor" },
    (it) => it.status !== "a" && [it.at.floor],
  ],
  [{ where: { $id: { gt: "i3" } }, by: "status" }, (it, id) => id > "i3" && [it.status]],
  [{ by: "labels" }, (it) => [...new Set([it.labels ?? null].flat())]],
  [{ where: { labels: { contains: "x" } } }, (it) => labelsOf(it).includes("x") && [""]],
  [
    { where: { labels: { contains: ["x", "y"] } }, by: "status" },
    (it) => labelsOf(it).includes("x") && labelsOf(it).includes("y") && [it.status],
  ],
  [{ search: search("ré") }, (it) => /red|reed/.test(it.text) && [""]],
  [{ search: search("r"), by: "status" }, (it) => /red|reed/.test(it.text) && [it.status]],
  [
    { search: search("red"), where: { labels: { contains: "x" } } },
    (it) => /red/.test(it.text) && labelsOf(it).includes("x") && [""],
  ],
];

/** The reader is Bob. `duringReads` is given what makes one commit, to call while the server is counting. */
export async function checkCountsBesideCommits(
  [writer, reader]: readonly RuntimeClient[],
  seed: number,
  duringReads: (commit: () => void) => void,
): Promise<void> {
  const random = seededRandom(seed);
  const below = (n: number) => Math.floor(random() * n);
  const pick = <T>(...values: T[]) => values[below(values.length)];
  // An array of so many members has one entry in an index, which does not say what is in it.
  const long = Array.from({ length: 120 }, (_, i) => `l${i}`);
  const anItem = (): Item => ({
    status: pick("a", "b", "c"),
    n: below(100),
    text: pick("red fox", "a reed", "blue", ""),
    at: { floor: below(3) },
    ...below(5) > 0 && {
      labels: below(40) === 0
        ? pick(long, [...long, "x"])
        : pick<Item["labels"]>("x", [], ["x"], ["y", "x", "x"], ["y"]),
    },
  });
  const space = await writer.createSpace({ grants: { [didOf("bob")]: "READ" } });
  const model = new Map<string, Item>();
  const commit = (ids: number[]) => {
    const writes = [...new Set(ids)].map((n) => [`i${n}`, below(6) > 0 && anItem()] as const);
    for (const [id, item] of writes) item ? model.set(id, item) : model.delete(id);
    return writer.transact(space, (tx) => {
      for (const [id, item] of writes) {
        if (item) tx.item("items", id).set(item);
        else tx.item("items", id).delete();
      }
    });
  };
  await commit(Array.from({ length: SIZE }, (_, i) => i));

  const commits: Promise<unknown>[] = [];
  let left = 0;
  duringReads(() => {
    if (left-- > 0) commits.push(commit(Array.from({ length: 12 }, () => below(SIZE + 50))));
  });
  const counts = CASES.map(([query]) => reader.collection(space, "items").count(query));
  for (const count of counts) {
    left = 8;
    count.subscribe(() => {});
    await count.get();
  }
  left = 0;
  await Promise.all(commits);

  for (const [i, [query, groupsOf]] of CASES.entries()) {
    const groups = [...model].flatMap(([id, item]) => groupsOf(item, id) || []);
    const expected = [...Map.groupBy(groups, (group) => group)].map((
      [value, all],
    ) => [value, all.length]);
    const got = await counts[i].get({ fresh: true }) as number | Counts;
    if (typeof got !== "number") {
      const found = new Map(got.map(({ value, count }) => [value, count]));
      assertEquals([query, found], [query, new Map(expected as never)]);
    } else assertEquals([query, got], [query, groups.length]);
  }
}
