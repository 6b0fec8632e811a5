import { assertEquals, assertLess, assertRejects, assertStringIncludes } from "@std/assert";
import { deadline } from "@std/async";
import { existsSync } from "node:fs";
import { serve, type Server } from "../../host/server/mod.ts";
import {
  AuthorizationError,
  Identity,
  PatternError,
  RuntimeClient,
  ValidationError,
} from "../../mod.ts";
import { fails } from "../cli/command.ts";
import { serverProcess, tempFolder } from "../support/process.ts";
import type { Slow } from "../serving/fixture/slow.ts";

const patterns = new URL("../serving/fixture/slow.ts", import.meta.url);
const options = { port: 0, store: ":memory:", patterns, log() {}, timing: { handler: 15_000 } };

const connect = async (url: string) =>
  RuntimeClient.connect({ url, identity: await Identity.generate(), backoff: { max: 200 } });

async function healthOf(url: string): Promise<number> {
  const response = await fetch(`${url}/health`);
  await response.body?.cancel();
  return response.status;
}

/** Calls the handler that spins, and returns once it is running. */
async function spin(piece: { handlers: { spin(folder: string): Promise<void> } }, folder: string) {
  using watcher = Deno.watchFs(folder);
  const call = piece.handlers.spin(folder);
  call.catch(() => {});
  await deadline(watcher[Symbol.asyncIterator]().next(), 60_000);
  return { call };
}

Deno.test("a handler that keeps its thread busy stalls neither a write nor a revoke", async () => {
  using folder = tempFolder();
  await using server = await serve(options);
  await using alice = await connect(server.url);
  await using bob = await connect(server.url);
  const space = await alice.createSpace({ grants: { [bob.principal]: "WRITE" } });
  const piece = await alice.createPiece<typeof Slow>(space, "slow");
  const { call } = await spin(bob.piece<typeof Slow>(piece.link), folder.path);

  await alice.cell(space, "note").set("meanwhile");
  await alice.revokeSpaceAccess(space, bob.principal);
  await assertRejects(() => call, AuthorizationError);
  assertEquals(existsSync(`${folder.path}/ended`), false);

  Deno.writeTextFileSync(`${folder.path}/go`, "");
  await piece.handlers.add();
  assertEquals([existsSync(`${folder.path}/ended`), await piece.outputs.n.get()], [true, 1]);
});

Deno.test("an event counts once when postern serve is killed inside its handler", async () => {
  using folder = tempFolder();
  using data = tempFolder();
  const args = ["--store", `${data.path}/s.db`, "--patterns", "tests/serving/fixture/slow.ts"];
  await using first = await serverProcess(["--port", "0", ...args]);
  await using alice = await connect(first.url);
  const piece = await alice.createPiece<typeof Slow>(alice.principal, "slow");
  const { call } = await spin(piece, folder.path);
  await first.stop();
  Deno.writeTextFileSync(`${folder.path}/go`, "");
  await using _second = await serverProcess(["--port", first.port, ...args]);
  await call;
  assertEquals(await piece.outputs.n.get(), 100);
});

Deno.test("a handler that does not return is stopped, and the next call runs", async () => {
  using folder = tempFolder();
  await using server = await serve({ ...options, timing: { handler: 1_000 } });
  await using alice = await connect(server.url);
  const piece = await alice.createPiece<typeof Slow>(alice.principal, "slow");
  await assertRejects(() => piece.handlers.spin(folder.path), PatternError, 'stopped "spin"');
  await piece.handlers.add();
  assertEquals([await piece.outputs.n.get(), await healthOf(server.url)], [1, 200]);
});

Deno.test("a thread that is stuck fails the health check, and is replaced", async () => {
  using folder = tempFolder();
  const [stalled, resumed] = [Promise.withResolvers<number>(), Promise.withResolvers<void>()];
  await using server: Server = await serve({
    ...options,
    timing: { stall: 2_000 },
    log({ event }) {
      if (event === "patterns.stalled") stalled.resolve(healthOf(server.url));
      if (event === "patterns.resumed") resumed.resolve();
    },
  });
  await using alice = await connect(server.url);
  const piece = await alice.createPiece<typeof Slow>(alice.principal, "slow");
  await piece.handlers.jam(folder.path);
  assertEquals(await deadline(stalled.promise, 60_000), 503);
  await deadline(resumed.promise, 60_000);
  await piece.handlers.add();
  assertEquals([await piece.outputs.n.get(), await healthOf(server.url)], [1, 200]);
  assertEquals(existsSync(`${folder.path}/ended`), false);
});

Deno.test("a handler that runs out of memory ends its thread, and the server goes on", async () => {
  const args = ["--store", ":memory:", "--patterns", "tests/serving/fixture/slow.ts"];
  await using server = await serverProcess(
    ["--port", "0", "--timing", "handler=15000", ...args],
    ["--v8-flags=--max-old-space-size=128"],
  );
  await using alice = await connect(server.url);
  const piece = await alice.createPiece<typeof Slow>(alice.principal, "slow");
  await assertRejects(() => piece.handlers.hoard(), PatternError, "has died");
  for (let tries = 0; await healthOf(server.url) !== 200; tries++) assertLess(tries, 100_000);
  await piece.handlers.add();
  assertEquals([await piece.outputs.n.get(), (await server.stop("SIGTERM")).code], [1, 0]);
});

Deno.test("a rejection that a pattern leaves behind is logged, and the runtime goes on", async () => {
  const logged = Promise.withResolvers<unknown>();
  await using server = await serve({
    ...options,
    log: ({ event, cause }) => event === "pattern.failed" && logged.resolve(cause),
  });
  await using alice = await connect(server.url);
  const piece = await alice.createPiece<typeof Slow>(alice.principal, "slow");
  await piece.handlers.litter();
  assertEquals(await deadline(logged.promise, 60_000), "left behind");
  await piece.handlers.add();
  assertEquals(await piece.outputs.n.get(), 1);
});

const TWINS = `import { pattern } from "@postern/runtime/pattern";
import * as z from "zod";
export const twins = [1, 2].map(() => pattern({ name: "twin", state: z.object({}) }, () => ({})));`;

for (
  const [fault, source, cause] of [
    ["is missing", undefined, "not found"],
    ["does not parse", "export const = ;", "patterns.ts:1"],
    ["throws", 'throw new Error("no settings")', "no settings"],
    ["exports no pattern", "export const n = 1;", "exports nothing that pattern() made"],
    ["has two patterns of one name", TWINS, 'Two patterns are called "twin"'],
  ] as const
) {
  Deno.test(`a server does not start, and says why, if its module ${fault}`, async () => {
    using folder = tempFolder();
    const patterns = `${folder.path}/patterns.ts`;
    if (source) Deno.writeTextFileSync(patterns, source);
    const start = async () => await (await serve({ ...options, patterns })).close();
    await assertRejects(start, ValidationError, cause);
  });
}

Deno.test("postern serve exits with that cause", async () => {
  const args = ["serve", "--port", "0", "--store", ":memory:", "--patterns", "missing.ts"];
  assertStringIncludes(await fails(2, args), "Can't load patterns from");
});
