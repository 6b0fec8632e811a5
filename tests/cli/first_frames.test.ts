import { assertEquals, assertThrows } from "@std/assert";
import * as z from "zod/mini";
import { ProtocolError } from "../../protocol/errors/errors.ts";
import { count, frameParser, patch } from "../../protocol/wire/wire_schemas.ts";

Deno.test("a command's first frames, read before compiling, are judged as later ones are", () => {
  const parse = frameParser(z.object({ id: count, patch }));
  const message = (id: number, value: string) => ({ id, patch: [["set", ["text"], value]] });
  const judge = () => {
    assertEquals<unknown>(parse(JSON.stringify([message(1, "hi")])), [message(1, "hi")]);
    return [message(-1, "hi"), { id: 1, patch: [["set"]] }, null].map((bad) =>
      assertThrows(() => parse(JSON.stringify([bad])), ProtocolError).message
    );
  };
  const early = judge();
  parse(JSON.stringify([message(2, "x".repeat(100_000))]));
  assertEquals(judge(), early);
});
