import { assertEquals } from "@std/assert";
import { PassThrough } from "node:stream";
import { BodyReader, LARGEST_BODIES } from "../../storage/router/named_parent.ts";
import { didOf } from "../support/keys.ts";

const MAX = 200_000;
const parent = didOf("org");

Deno.test("a router finds the parent wherever and however a body names it", async () => {
  const padding = " ".repeat(MAX - 1_000);
  const cases = {
    [`{"grants":{${padding}},"parent" : "${parent}"}`]: parent,
    [`{"pare\\u006Et":"\\u0064${parent.slice(1)}"}`]: parent,
    [`{"parent":"${didOf("other")}","parent":"${parent}"}`]: parent,
    [`{"parent":"\\x"}`]: undefined,
    [`{"parent":"${parent}"${padding}${padding}}`]: undefined,
    "{}": undefined,
  };
  for (const [body, expected] of Object.entries(cases)) {
    const read = await new BodyReader().read(new PassThrough().end(body), MAX);
    assertEquals([read!.parent, read!.body.length], [expected, body.length]);
  }
});

Deno.test("a router that has no room for more bodies gives up the largest", async () => {
  const reader = new BodyReader();
  const send = (size: number) => {
    const stream = new PassThrough();
    stream.write(" ".repeat(size));
    return { stream, read: reader.read(stream, MAX) };
  };
  const largest = send(MAX);
  const others = Array.from({ length: LARGEST_BODIES }, () => send(MAX * 0.9));
  assertEquals(await largest.read, undefined);
  for (const { stream, read } of others) {
    stream.end();
    assertEquals((await read)!.body.length, MAX * 0.9);
  }
  const cut = send(1);
  cut.stream.destroy();
  assertEquals(await cut.read, undefined);
});
