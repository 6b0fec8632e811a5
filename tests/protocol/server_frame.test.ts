import { assertEquals, assertThrows } from "@std/assert";
import { ProtocolError } from "../../protocol/errors/errors.ts";
import { parseServerFrame } from "../../protocol/wire/server_frame.ts";
import type { ServerMessage } from "../../protocol/wire/server_messages.ts";

const did = "did:example:a";
const error = { name: "StoreError", message: "" };
const hello = {
  flags: { dataModel: 1 },
  audience: did,
  challenge: "c",
  era: 1,
  generation: "g",
  heartbeat: 1,
  frameSize: 2 ** 20,
  room: 1,
  offline: 1,
} as const;

/** Each type of message, with all of its checked fields. */
const SAMPLES: { [M in ServerMessage as M["type"]]: Required<Omit<M, "type" | "result">> } = {
  hello,
  "ping": { era: 1 },
  "synced": { era: 1 },
  "synced/partly": { count: 1, except: [1] },
  "connection/challenge": { challenge: "c" },
  "connection/refused": { principal: did, error },
  "connection/failed": { error },
  "answer": { id: "i", error },
  "space/created": { space: did, error },
  "session/refused": { session: 1, error, batch: 1 },
  "session/revoked": { session: 1, reason: "taken-over" },
  "session/admissible": { session: 1 },
  "session/available": { session: 1 },
  "turn/granted": { session: 1 },
  "watch/document": { watch: 1, version: "v", value: 1 },
  "watch/change": { watch: 1, base: "u", version: "v", patch: [["delete", ["a", 0]]] },
  "watch/refused": { watch: 1, error },
  "commit/applied": { session: 1, n: 1, version: "v" },
  "commit/failed": { session: 1, n: 1, error },
};

const parse = (...messages: unknown[]): unknown => parseServerFrame(JSON.stringify(messages));

function assertRefused(message: unknown, where: string): void {
  assertThrows(() => parse({ type: "ping", era: 1 }, message), ProtocolError, `[1]${where}`);
}

Deno.test("a bad field in any of a server's messages is refused by name", () => {
  for (const [type, fields] of Object.entries(SAMPLES)) {
    const message = { type, ...fields, addedLater: true };
    assertEquals(parse(message), [message]);
    for (const field of Object.keys(fields)) {
      const bad = field === "value" ? [undefined] : [null, -1, 0.5, "a b", {}, [-1]];
      for (const value of bad) assertRefused({ ...message, [field]: value }, `.${field}`);
    }
  }
  for (const message of [null, [], "ping"]) assertRefused(message, ": expected an object");
  for (const type of [undefined, "constructor", ["ping"]]) assertRefused({ type, era: 1 }, ".type");
  assertThrows(() => parse({}), ProtocolError, "[0].type");
});

Deno.test("the operations, errors and limits inside a server's messages are checked", () => {
  const operations = [
    ["set", []],
    ["set", [-1], 1],
    ["set", [], 1, 1],
    ["move", [], 1],
    ["increment", [], "1"],
    ["push", [], 1],
    ["delete", [], 1],
    ["splice", [], [], 0],
    ["splice", [], 1, 0, 0],
    ["splice", [], [], -1, 0],
    ["splice", [], [], 0, -1],
  ];
  for (const operation of operations) {
    assertRefused(
      { type: "watch/change", ...SAMPLES["watch/change"], patch: [operation] },
      ".patch",
    );
  }
  for (
    const field of [
      "name",
      "message",
      "retriable",
      "code",
      "space",
      "path",
      "max",
      "outcome",
      "changed",
    ]
  ) {
    assertRefused({ type: "connection/failed", error: { ...error, [field]: [null] } }, ".error");
  }
  assertRefused({ type: "hello", ...hello, flags: { dataModel: 1, serving: 1 } }, ".flags");
  for (const heartbeat of [0, 2 ** 31]) {
    assertRefused({ type: "hello", ...hello, heartbeat }, ".heartbeat");
  }
  assertRefused({ type: "hello", ...hello, frameSize: 1 }, ".frameSize");
  assertRefused({ type: "watch/document", watch: 1, version: "", value: 1 }, ".value");
});
