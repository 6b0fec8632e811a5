import { assert, assertEquals, assertThrows } from "@std/assert";
import * as fc from "fast-check";
import type { Steps } from "../../protocol/async/steps.ts";
import { LimitError } from "../../protocol/errors/errors.ts";
import { acceptJson, type Json } from "../../protocol/json/json.ts";
import { STEP_LENGTH, StepwiseParser } from "../../protocol/json/stepwise_parser.ts";
import { jsonSize } from "../../storage/server/cache/json_size.ts";
import { encodeInSteps } from "../../storage/server/cache/large_values.ts";
import { json, seeded } from "../support/property.ts";

function run<T>(steps: Steps<T>): { value: T; steps: number } {
  for (let count = 1;; count++) {
    const step = steps.next();
    if (step.done) return { value: step.value, steps: count };
  }
}

const parse = (text: string) => run(new StepwiseParser(text).parse());

/** What a parser makes of a text, as JSON, or that it refuses it. */
function verdict(parser: () => unknown): string {
  try {
    return JSON.stringify(parser());
  } catch (error) {
    assert(error instanceof SyntaxError);
    return "refused";
  }
}

Deno.test("the stepwise parser accepts and refuses what JSON.parse does", () => {
  // White space as long as a step makes every container around it a long one.
  const insertion = fc.constantFrom(" ".repeat(STEP_LENGTH), ...',:[]{}"\\1e\n');
  const edits = fc.array(fc.tuple(fc.nat(), insertion), { maxLength: 2 });
  fc.assert(
    fc.property(json, fc.nat(), edits, (value, gap, edits) => {
      let text = JSON.stringify([value, { value }]);
      for (const [at, inserted] of [...edits, [gap, " ".repeat(STEP_LENGTH)] as const]) {
        text = text.slice(0, at % text.length) + inserted + text.slice(at % text.length);
      }
      assertEquals(verdict(() => parse(text).value), verdict(() => JSON.parse(text)));
    }),
    seeded(400),
  );
});

const SHAPES: Record<string, Json> = {
  "rows": { n: 1, rows: Array.from({ length: 12_000 }, (_, i) => ({ title: `Task ${i}`, i })) },
  "members": Object.fromEntries(Array.from({ length: 20_000 }, (_, i) => [`key ${i}`, [i]])),
  "a string": { ["__proto__"]: 'é😀"\\\0\ud800x'.repeat(40_000) },
};

for (const [name, value] of Object.entries(SHAPES)) {
  Deno.test(`a long value of ${name} is parsed and encoded in short steps`, () => {
    const text = JSON.stringify(value);
    const parsed = parse(text);
    const encoded = run(encodeInSteps(parsed.value));
    assert(encoded.value.text === text);
    assertEquals(encoded.value.size, jsonSize(value));
    assert(parsed.steps >= text.length / STEP_LENGTH, `${parsed.steps} steps`);
    assert(encoded.steps >= 4, `${encoded.steps} steps`);
  });
}

Deno.test("a value that is far too deep is not built, and is still refused", () => {
  const parser = new StepwiseParser("[".repeat(100_000) + "]".repeat(100_000));
  const { value } = run(parser.parse());
  assert(JSON.stringify(value).length < 1_000);
  assertThrows(() => acceptJson(value, 0), LimitError);
});

Deno.test("past its heap, a value keeps only its own members", () => {
  const parser = new StepwiseParser(`{"a":1,"list":[${"[],".repeat(50_000)}0],"z":2}`, 100_000);
  assertEquals([run(parser.parse()).value, parser.isOverLimit], [{ a: 1, list: [], z: 2 }, true]);
});
