import * as fc from "fast-check";

/** Every property test runs the same cases each time. */
export const seeded = (numRuns: number) => ({ seed: 20270102, numRuns });

/** Keys and texts that have broken stores and patches elsewhere. */
export const AWKWARD = [
  "",
  " ",
  "\0",
  "a\0b",
  "\ud800",
  "\udc00x",
  "__proto__",
  "length",
  "0",
  'é😀"\\',
];

const key = fc.constantFrom("a", "b", "c", ...AWKWARD);

/** Small JSON values whose keys often collide. */
export const json: fc.Arbitrary<unknown> = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4, depthSize: "large" },
    fc.constantFrom(null, true, 0, 1, -1.5, 1e21, 5e-324, ...AWKWARD),
    fc.array(tie("value"), { maxLength: 5 }),
    fc.array(fc.tuple(key, tie("value")), { maxLength: 4 }).map(Object.fromEntries),
  ),
})).value;

const path = fc.array(fc.constantFrom<string | number>("a", "b", "__proto__", 0, 1), {
  maxLength: 3,
});
const items = fc.array(json, { maxLength: 2 });

export const patch = fc.array(
  fc.oneof(
    fc.tuple(fc.constantFrom("set", "default"), path, json),
    fc.tuple(fc.constant("delete"), path),
    fc.tuple(fc.constant("increment"), path, fc.integer({ min: -2, max: 2 })),
    fc.tuple(fc.constant("push"), path, items),
    fc.tuple(fc.constant("splice"), path, items, fc.nat(2), fc.nat(2)),
  ),
  { minLength: 1, maxLength: 3 },
);
