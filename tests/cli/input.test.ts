import {
  assert,
  assertEquals,
  assertRejects,
  assertStringIncludes,
  assertThrows,
} from "@std/assert";
import { stub } from "@std/testing/mock";
import { Buffer } from "node:buffer";
import { wholeNumber } from "../../host/cli/arguments/options.ts";
import { timeOrDuration } from "../../host/cli/arguments/times.ts";
import { parseJson, readJson } from "../../host/cli/terminal/input.ts";
import { createKeyFile, readKeyFile } from "../../host/cli/connection/key_file.ts";
import { ValidationError } from "../../mod.ts";
import { loadPatterns } from "../../runner/pieces/load_patterns.ts";
import { tempFolder } from "../support/process.ts";
import { fails } from "./command.ts";

/** One text as various editors save it. */
function savedForms(text: string): Uint8Array[] {
  const windows = `\ufeff ${text.replaceAll("\n", " \r\n")}\r\n`;
  const utf16 = () => Buffer.from(windows, "utf16le");
  return [Buffer.from(text.trim()), Buffer.from(windows), utf16(), utf16().swap16()];
}

Deno.test("key files and JSON files read the same however they were saved", async () => {
  using folder = tempFolder();
  const file = `${folder.path}/file`;
  const { did } = await createKeyFile(file);
  for (const bytes of savedForms(Deno.readTextFileSync(file))) {
    Deno.writeFileSync(file, bytes);
    assertEquals((await readKeyFile(file)).did, did);
  }
  for (const bytes of savedForms('{\n"a": "é"\n}')) {
    Deno.writeFileSync(file, bytes);
    assertEquals(await readJson(`@${file}`), { a: "é" });
  }
  Deno.writeFileSync(file, Buffer.from('"é"', "latin1"));
  await assertRejects(() => readJson(`@${file}`), ValidationError, "not UTF-8");
});

Deno.test("no complaint about a key repeats it", async () => {
  using folder = tempFolder();
  const file = `${folder.path}/me.key`;
  await createKeyFile(file);
  const text = Deno.readTextFileSync(file);
  const secret = text.split("\n")[1];
  Deno.writeTextFileSync(file, text.replace(secret, secret.slice(0, -4)));
  for (const given of [file, text, secret]) {
    const { message } = await assertRejects(() => readKeyFile(given), ValidationError);
    assert(!message.includes(secret.slice(24, 40)), message);
  }
});

Deno.test("broken JSON is reported with its position", () => {
  const cases = {
    '{\n  "a": 1,\n}': '"}" at line 3, column 1',
    '{\r\n  "a": [1, oops]}': '"o" at line 2, column 12',
    '{"at position 3": }': '"}" at line 1, column 19',
    "[1, 2": "end at line 1, column 6",
    "": "end at line 1, column 1",
    "hi": '"h" at line 1, column 1. A string needs its quotes',
  };
  for (const [text, complaint] of Object.entries(cases)) {
    assertThrows(() => parseJson(text, "a file"), ValidationError, `unexpected ${complaint}`);
  }
});

Deno.test("a module's patterns are loaded, and one without any is refused with the cause", async () => {
  const patterns = await loadPatterns(import.meta.resolve("./counter.ts"));
  assertEquals(patterns.map(({ name }) => name), ["counter"]);
  const refused = (code: string, cause: string) =>
    assertRejects(() => loadPatterns(`data:text/javascript,${code}`), ValidationError, cause);
  await refused("export const a = null", "exports nothing that pattern() made");
  await refused("export const a = { inSpace() {} }", "another copy of Postern");
  await refused("throw new Error(['no', 'good'].join())", "no,good");
});

Deno.test("a number that would change is refused in JSON and in an option", async () => {
  const error = await assertRejects(
    () => readJson('{"id": 9007199254740993}'),
    ValidationError,
    "$.id",
  );
  assertEquals(error.path, ["id"]);
  assertThrows(() => wholeNumber("9007199254740993"), Error, "at most");
});

Deno.test("a duration's unit is never guessed", () => {
  assertThrows(() => timeOrDuration("6M"), Error, "minutes or months");
  for (const text of ["6mo", "1Y"]) {
    assertThrows(() => timeOrDuration(text), Error, "vary in length");
  }
  using _now = stub(Date, "now", () => 0);
  assertEquals(["6m", " 1.5 H"].map(timeOrDuration), [360_000, 5_400_000]);
});

Deno.test("a mistyped flag does not show a password that is a URL's parameter", async () => {
  const complaint = await fails(2, ["serve", "--stor=postgres://127.0.0.1/db?password=hunter2"]);
  assertStringIncludes(complaint, "unknown option");
  assertEquals(complaint.includes("hunter2"), false);
});
