import { assert, assertEquals } from "@std/assert";
import type { Commit } from "../../protocol/document/commit.ts";
import { commitOf, editCommand } from "../../protocol/threads/edit_command.ts";
import { shortMessage } from "../../storage/endpoint/short_message.ts";
import { advance, NO_WATERMARK } from "../../storage/server/sessions/watermark.ts";
import { decodeRecord, encodeRecord } from "../../storage/server/store/sqlite/journal_record.ts";
import { didOf } from "../support/keys.ts";

const throughJson = <T>(value: T): T => JSON.parse(JSON.stringify(value));

Deno.test("a journal record names each space and actor once, and reads back whole", () => {
  const [a, b, c, alice] = ["a", "b", "c", "alice"].map((name) => didOf(name));
  const key = `${alice} client`;
  const plain = { ...NO_WATERMARK, n: 7, era: 2 };
  const error = { name: "ConflictError", message: "changed" };
  const next = { n: 8, settled: 7 };
  const head = { version: "v.1", size: 9 };
  const record = encodeRecord({
    documents: [
      { space: a, key: ':"é\n', ...head, patch: [["set", [], { n: 1 }]] },
      { space: a, key: ":edited", ...head, patch: [["increment", ["n"], 1]] },
      { space: b, key: ":deleted", ...head, patch: [["delete", []]] },
    ],
    watermarks: [
      { space: a, key, mark: plain },
      { space: b, key, mark: advance(plain, next, { era: 2, error }) },
      {
        space: b,
        key: "other",
        mark: advance(plain, next, { era: 2, error: undefined, result: 0 }),
      },
    ],
    spaces: [{ space: a, bytes: 0 }, { space: c, bytes: 5, creator: b }],
    erased: [c],
  });
  assertEquals(throughJson(decodeRecord(record.text)), throughJson(record));
  assertEquals([a, alice].map((name) => record.text.split(name).length - 1), [1, 1]);
});

Deno.test("a short message has the header that RFC 6455 gives its length", () => {
  const headerOf = (length: number) =>
    [...shortMessage("x".repeat(length))!.slice(0, -length)].map((byte) => byte.charCodeAt(0));
  assertEquals(headerOf(125), [0x81, 125]);
  assertEquals(headerOf(126), [0x81, 126, 0, 126]);
  assertEquals(headerOf(65_535), [0x81, 126, 255, 255]);
  assertEquals([shortMessage("x".repeat(65_536)), shortMessage("é")], [undefined, undefined]);
});

Deno.test("only a commit that loses nothing by it crosses to the worker as a flat edit", () => {
  const edit: Commit = { writes: [[":doc", [["set", ["list", 0], null]]]] };
  const stated: Commit = {
    writes: [[":doc", [["set", ["$schemaVersion"], 2], ["increment", ["n"], 1]]]],
  };
  for (const commit of [edit, stated]) {
    const command = editCommand(1, 2, commit);
    assert(command);
    assertEquals(commitOf(throughJson(command)), commit);
  }
  const others: Commit[] = [
    { ...edit, creates: [":doc"] },
    { writes: [] },
    { writes: [...edit.writes, [":other", [["set", [], 1]]]] },
    { writes: [[":doc", [["default", [], {}], ["set", ["n"], 1]]]] },
    { writes: [[":doc", [["delete", ["n"]]]]] },
    { writes: [[":doc", [["splice", [], [], 0, 1]]]] },
  ];
  for (const commit of others) assertEquals(editCommand(1, 2, commit), undefined);
});
