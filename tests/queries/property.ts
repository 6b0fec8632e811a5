import { assertEquals } from "@std/assert";
import * as z from "zod";
import type { Collection, Page, Query, RuntimeClient, Schema } from "../../mod.ts";
import { versioned } from "../../protocol/schema/versioned.ts";
import { seededRandom } from "../support/manual_clock.ts";
import { pick } from "../support/mutate.ts";
import { evaluate, rank, type Row, type Value } from "./model.ts";

const SCALARS = [
  null,
  false,
  true,
  -1e300,
  -1,
  -0.5,
  0,
  5e-324,
  1,
  2,
  10,
  1e21,
  "",
  " ",
  "!",
  "\0",
  "a",
  "a\0",
  "ab",
  "B",
  "~",
  "é",
  "\ud800",
  "😀",
  "\uffff",
  "'; DROP TABLE entries; --",
];
const FIELDS = ["a", "b", "c') --", "__proto__"];

/** Each migration swaps two fields. "b" is kept. */
const swapped = ({ a, [FIELDS[2]]: c, ...rest }: Value): Value => ({
  ...rest,
  ...c !== undefined && { a: c },
  ...a !== undefined && { [FIELDS[2]]: a },
});

/** How an item is stored at a version, given what it is at version 4. */
const storedAt = (version: number, value: Value): Value => ({
  ...version % 2 ? swapped(value) : value,
  ...version > 1 && { $schemaVersion: version },
});

/**
 * Random queries stay equal to an evaluation from scratch, for their writer and for another client.
 * With `isMixed`, the schema is at version 4, and the items are stored at any version up to that.
 */
export async function checkLiveQueries(
  clients: [writer: RuntimeClient, reader: RuntimeClient],
  seed: number,
  size: number,
  defaults?: Record<string, string | number | boolean>,
  isMixed = false,
): Promise<void> {
  const random = seededRandom(seed);
  // zod has no field called `__proto__`.
  const names = defaults ? FIELDS.slice(0, -1) : FIELDS;
  const some = <T>(most: number, make: () => T) =>
    Array.from({ length: Math.floor(random() * (most + 1)) }, make);
  const scalar = () => pick(random, random() < 0.6 ? [1, 2, "a"] : SCALARS);
  const newValue = (): Value =>
    Object.fromEntries(some(6, () => [pick(random, names), random() < 0.05 ? [1] : scalar()]));
  const range = () => {
    const isNumeric = random() < 0.5;
    const pool = SCALARS.filter((bound) => rank(bound) === (isNumeric ? 3 : 4));
    return Object.fromEntries(
      [0, ...some(1, () => 0)].map(
        () => [pick(random, ["gt", "gte", "lt", "lte"]), pick(random, pool)],
      ),
    );
  };
  const newQuery = () =>
    ({
      where: Object.fromEntries(
        some(
          2,
          () => [
            pick(random, names),
            pick(random, [scalar, range, () => ({ in: some(4, scalar) })])(),
          ],
        ),
      ),
      orderBy: Object.fromEntries(
        [0, ...some(1, () => 0)].map(
          () => [pick(random, [...names, "$id"]), pick(random, ["asc", "desc"])],
        ),
      ),
      limit: pick(random, [1, 3, 10, 50]),
    }) as Query;

  /** These share two indexes, each of which serves some by equality and others by its order. */
  const newRelative = () => {
    const fields = pick(random, [["a"], ["a", "b"]]);
    const split = Math.floor(random() * (fields.length + 1));
    const order = split < fields.length ? fields.slice(split) : ["$id"];
    return {
      where: Object.fromEntries(fields.slice(0, split).map((field) => [field, scalar()])),
      orderBy: Object.fromEntries(order.map((field) => [field, "asc"])),
      limit: pick(random, [3, 50]),
    } as Query;
  };

  const space = await clients[0].createSpace({ grants: { [clients[1].principal]: "READ" } });
  const current = defaults && z.object(Object.fromEntries(
    names.map((field) => [
      field,
      field in defaults ? z.unknown().default(defaults[field]) : z.unknown().optional(),
    ]),
  ));
  const schema: Schema | undefined = isMixed
    ? versioned({
      version: 4,
      schema: current!,
      migrate: { 2: swapped, 3: swapped, 4: swapped },
      keeps: ["b"],
    })
    : current;
  const [mine, theirs]: Collection[] = clients.map((client) =>
    client.collection(space, "things", { schema })
  );
  const plain: Collection = clients[0].collection(space, "things");
  const model = new Map<string, Value>();
  const versions = new Map<string, number>();
  const put = (id: string, value = newValue()) => {
    model.set(id, value);
    if (!isMixed) return plain.cell(id).set(value);
    // The server lets no replacement lower a version.
    versions.set(id, Math.max(versions.get(id) ?? 1, pick(random, [1, 1, 2, 3, 4])));
    return plain.cell(id).set(storedAt(versions.get(id)!, value));
  };
  let made = 0;
  const newId = () => `${pick(random, SCALARS)}/${made++}`;
  await Promise.all(Array.from({ length: size }, () => put(newId())));

  const queries = Array.from({ length: 12 }, (_, i) => i % 3 ? newQuery() : newRelative());
  const open = queries.flatMap((query) =>
    [mine, theirs].map((collection) => [query, collection.query(query)] as const)
  );
  const stops = open.map(([, live]) => live.subscribe(() => {}));
  // A migration changes the order of an item's fields.
  const row = ([id, value]: Row) => [
    id,
    isMixed ? names.map((name) => [name in value, value[name]]) : value,
  ];
  const rowsOf = ({ items }: Page<unknown>) =>
    items.map(({ id, value }) => row([id, value as Value]));
  for (let round = 0; round < 12; round++) {
    await Promise.all(clients.map((client) => client.synced()));
    const showing = new Map(
      [...model].map((
        [id, value],
      ) => [id, {
        ...value,
        ...Object.fromEntries(
          Object.entries(defaults ?? {}).filter(([field]) => !(field in value)),
        ),
      }]),
    );
    const shown: string[] = [];
    for (const [query, live] of open) {
      const [page, expected] = [await live.get(), evaluate(showing, query).map(row)];
      assertEquals(
        JSON.stringify([rowsOf(page), !!page.next]),
        JSON.stringify([expected.slice(0, query.limit), expected.length > query.limit!]),
        `seed ${seed}: ${JSON.stringify(query)}`,
      );
      shown.push(...page.items.map(({ id }) => id));
      if (round % 6 || !page.next) continue;
      const rest = await theirs.query({ ...query, after: page.next, limit: 1_000 }).get();
      assertEquals(
        JSON.stringify(rowsOf(rest)),
        JSON.stringify(expected.slice(query.limit)),
        `seed ${seed}: after ${JSON.stringify(query)}`,
      );
    }
    await Promise.all(some(40, () => {
      const id = random() < 0.3 || shown.length === 0 ? newId() : pick(random, shown);
      const kind = model.has(id) ? pick(random, ["set", "field", "delete"]) : "set";
      if (kind === "set") return put(id, isMixed && random() < 0.5 ? model.get(id) : undefined);
      versions.set(id, kind === "delete" ? 1 : 4);
      if (kind === "delete") return model.delete(id) && mine.cell(id).delete();
      const [field, value] = [pick(random, names), scalar()];
      if (schema && random() < 0.3) {
        const { [field]: _, ...rest } = model.get(id)!;
        model.set(id, rest);
        return mine.cell(id).key(field).delete();
      }
      model.set(id, { ...model.get(id), [field]: value });
      return mine.cell(id).key(field).set(value);
    }));
  }
  for (const stop of stops) stop();
}
