import { assertEquals, assertThrows } from "@std/assert";
import { LimitError, ValidationError } from "../../protocol/errors/errors.ts";
import { parseExactJson } from "../../protocol/input/exact_json.ts";

Deno.test("a number that reads back with its value is taken, however it is spelled", () => {
  const text = `[0.1, 1.0, 1e2, -0, 0e999, 9007199254740992, 0.30000000000000004, 5e-324,
    1.7976931348623157E+308, 1.50000000000000000000, 1000000000000000000000000, 0.00000000000000000012,
    "9007199254740993", {"1e999": "\\"1e999"}]`;
  assertEquals(parseExactJson(text), JSON.parse(text));
});

Deno.test("a number that would change is refused, with its path", () => {
  const numbers = "9007199254740993 -9007199254740993 9223372036854775808 9.007199254740993e15 " +
    "0.1234567890123456789 1e999 -1E+999 1e-999 3e-324";
  for (const number of numbers.split(" ")) {
    const places: [string, (string | number)[]][] = [
      [number, []],
      [`{"a": [{}, "],\\\\", [1, 2], {"x": "y", "b\\"": ${number}}]}`, ["a", 3, 'b"']],
    ];
    for (const [text, path] of places) {
      assertEquals(assertThrows(() => parseExactJson(text), ValidationError, number).path, path);
    }
  }
  assertThrows(() => parseExactJson(`${"[".repeat(2000)}1e999${"]".repeat(2000)}`), LimitError);
});

Deno.test("a key that one object has twice is refused, with its path", () => {
  const parse = (text: string) => parseExactJson(text, { uniqueKeys: true });
  const places: [string, (string | number)[]][] = [
    ['{"a": 1, "a" : 1}', ["a"]],
    ['{"a": [{}, {"b": {"c": 1}, "\\u0062": 2}]}', ["a", 1, "b"]],
    ['{"__proto__": 1, "__proto__": 2}', ["__proto__"]],
  ];
  for (const [text, path] of places) {
    assertEquals(assertThrows(() => parse(text), ValidationError, "twice").path, path);
  }
  const text = '{"a": {"a": ":", "b": "\\"a\\": 1"}, "b": [{"a": 1}, {}, "a", {"a": 2}]}';
  assertEquals(parse(text), JSON.parse(text));
});
