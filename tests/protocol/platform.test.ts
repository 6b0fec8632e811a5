import { assertEquals } from "@std/assert";
import * as fc from "fast-check";
import * as node from "../../protocol/platform/platform.node.ts";
import * as web from "../../protocol/platform/platform.ts";

const RUNS = { seed: 1, numRuns: 2_000 };

Deno.test("the module for Node has each export of the other", () => {
  assertEquals(Object.keys(node), Object.keys(web));
});

Deno.test("Node's encoders write what the standard ones do, also for part of a buffer", () => {
  fc.assert(
    fc.property(
      fc.uint8Array(),
      fc.constantFrom("toHex", "toBase64", "toBase64Url"),
      (bytes, name) => {
        assertEquals(node[name](bytes.subarray(1)), web[name](bytes.subarray(1)));
      },
    ),
    RUNS,
  );
});

Deno.test("Node's decoders take and refuse the texts that the standard ones do", () => {
  const texts = fc.string({ unit: fc.constantFrom(..."aaFF09z+/-_== \né"), maxLength: 9 });
  for (const name of ["fromHex", "fromBase64", "fromBase64Url"] as const) {
    const outcome = (platform: typeof web | typeof node, text: string) => {
      try {
        return platform[name](text);
      } catch (error) {
        return (error as Error).name;
      }
    };
    fc.assert(
      fc.property(texts, (text) => assertEquals(outcome(node, text), outcome(web, text))),
      RUNS,
    );
  }
});
