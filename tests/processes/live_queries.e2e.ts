import { World } from "../support/world.ts";
import { checkLiveQueries } from "../queries/property.ts";

// Sizes below, around and above the one at which a collection gets indexes.
for (const size of [10, 250, 600]) {
  Deno.test(`live queries of ${size} items equal an evaluation from scratch, on SQLite`, async () => {
    for (let seed = 0; seed < 6; seed++) {
      await using world = new World({ cacheBytes: seed % 2 ? 1 : undefined });
      await checkLiveQueries(
        [(await world.join("alice")).client, (await world.join("bob")).client],
        seed + size,
        size,
      );
    }
  });
}

for (const size of [10, 300]) {
  Deno.test(`live queries of ${size} items agree with the defaults that the items show`, async () => {
    for (const [seed, defaults] of [{ a: 1, b: "a" }, { a: "a", b: false }].entries()) {
      await using world = new World();
      await checkLiveQueries(
        [(await world.join("alice")).client, (await world.join("bob")).client],
        seed + size,
        size,
        defaults,
      );
    }
  });
}

for (const [size, defaults] of [[10, {}], [280, { a: 1, b: "a" }]] as const) {
  Deno.test(`live queries of ${size} items of mixed schema versions find them as migrated`, async () => {
    await using world = new World();
    const [writer, reader] = [await world.join("alice"), await world.join("bob")];
    await checkLiveQueries([writer.client, reader.client], size, size, defaults, true);
  });
}
