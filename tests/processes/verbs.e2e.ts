import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import type { Greeting } from "../../protocol/wire/server_messages.ts";
import { MemoryClient } from "../../storage/client/memory_client.ts";
import { webSocketTransport } from "../../storage/client/websocket_transport.ts";
import { signerOf } from "../support/keys.ts";
import { ROOT, tempFolder } from "../support/process.ts";
import { fails, ok, run, start, startScene } from "../cli/command.ts";

Deno.test("id new writes a key for its owner alone, and never replaces one", async () => {
  using folder = tempFolder();
  const file = `${folder.path}/me.key`;
  const did = await ok(["id", "new", file]);
  assertMatch(did, /^did:key:z6Mk\w{44}$/);
  assertEquals(Deno.statSync(file).mode! & 0o777, 0o600);
  assertStringIncludes(await fails(2, ["id", "new", file]), "never overwritten");
  Deno.chmodSync(file, 0o644);
  const shown = await run(["id", "show", "--json"], { env: { POSTERN_IDENTITY: file } });
  assertEquals(JSON.parse(shown.stdout), { did });
  assertStringIncludes(shown.stderr, "others can read the key");
});

Deno.test("a document is set, read and deleted, whole or in part", async () => {
  await using scene = await startScene();
  const { alice, bob, owner } = scene;
  await ok(["set", "list", "-"], { ...alice, stdin: '\ufeff{"items": [1, 2]}\r\n' });
  await ok(["set", "list", "--path", "items.1", "-5"], alice);
  assertEquals(await ok(["get", "list", "--json"], bob), '{"items":[1,-5]}');
  await ok(["delete", "list", "--path", '["items", 0]'], alice);
  assertEquals(await ok(["get", "list", "--path", "items"], bob), "[\n  -5\n]");
  await owner.write("draft", "mine", { scope: "user" });
  assertEquals(await ok(["get", "draft", "--scope", "USER"], alice), '"mine"');
  assertMatch(await fails(5, ["get", "draft", "--scope", "user"], bob), /no document "draft"/);
});

Deno.test("a denial exits with 3 and the real error, on opening and on writing", async () => {
  await using scene = await startScene();
  const { bob, owner, space } = scene;
  const { error } = JSON.parse(await fails(3, ["set", "note", "1", "--json"], bob));
  assertEquals([error.name, error.outcome], ["AuthorizationError", "rejected"]);
  assertMatch(await fails(3, ["acl", "set", bob.did, "owner"], bob), /^AuthorizationError: /);
  await owner.revoke(bob.did);
  assertEquals(
    await fails(3, ["get", "note"], bob),
    `AuthorizationError: Access to space ${space} is denied\n`,
  );
});

Deno.test("a space is created, shared, left and deleted", async () => {
  await using scene = await startScene();
  const { alice, bob } = scene;
  const space = ["--space", await ok(["space", "create", "--grant", `${bob.did}=read`], alice)];
  await ok(["acl", "set", "*", " Write ", ...space], alice);
  assertEquals((await ok(["acl", "ls", ...space], bob)).split("\n").sort(), [
    `OWNER ${alice.did}`,
    `READ  ${bob.did}`,
    "WRITE *",
  ]);
  await ok(["acl", "remove", bob.did, ...space], bob);
  await fails(3, ["acl", "ls", ...space], bob);
  assertStringIncludes(await fails(2, ["space", "delete", ...space], alice), "--yes");
  await ok(["space", "delete", "--yes", ...space], alice);
  await fails(3, ["acl", "ls", ...space], alice);
});

Deno.test("a piece is created, called, read and listed", async () => {
  await using scene = await startScene();
  const alice = {
    env: { ...scene.alice.env, POSTERN_PATTERNS: "tests/cli/counter.ts" },
    cwd: ROOT,
  };
  assertEquals(await ok(["piece", "new", "counter", '{"n": 1}', "--id", "root"], alice), "root");
  assertEquals(await ok(["piece", "call", "root", "add", "2"], alice), "3");
  assertEquals(await ok(["piece", "get", "root", "n"], alice), "3");
  assertEquals(await ok(["piece", "ls", "--json"], scene.bob), '{"root":"counter"}');
  await fails(5, ["piece", "call", "other", "add", "2"], alice);
  assertEquals(
    await fails(1, ["piece", "call", "root", "add", "0"], alice),
    "PatternError: Nothing to add\n",
  );
  assertEquals(
    await fails(1, ["piece", "call", "root", "add", "--", "-1"], alice),
    "PatternError (negative): A counter only goes up\n",
  );
  assertStringIncludes(await fails(2, ["piece", "new", "timer"], alice), 'it has "counter"');
});

Deno.test("a wish follows its link, and a denial at the far end is no profile yet", async () => {
  await using scene = await startScene();
  const { bob, owner, space } = scene;
  await owner.write("bob", { name: "Bob" });
  const link = JSON.stringify({ $link: { space, id: "bob" } });
  await ok(["set", "profile", link, "--space", "home"], bob);
  assertEquals(await ok(["wish", "#Profile", "--json"], bob), '{"name":"Bob"}');
  await owner.revoke(bob.did);
  assertEquals(await fails(5, ["wish", "profile"], bob), "AbsentError: No profile yet\n");
});

Deno.test("what other people wrote reaches the terminal without control characters", async () => {
  await using scene = await startScene();
  const text = "a\x1b[2J\x9b\x7f\u202e\r\nb";
  await scene.owner.write("pieces", { [text]: text });
  const [value, list] = await Promise.all(
    [["get", "pieces"], ["piece", "ls"]].map((args) => ok(args, scene.bob)),
  );
  assertEquals(JSON.parse(value), { [text]: text });
  assertMatch(value, /^[ -~\n]+$/);
  assertMatch(list, /^[ -~]+$/);
});

Deno.test("bad usage exits with 2 before anything is dialed, and help with 0", async () => {
  assertStringIncludes(await fails(2, ["gte", "note"]), "Did you mean get?");
  assertStringIncludes(await fails(2, ["get", "note"]), "POSTERN_IDENTITY");
  assertStringIncludes(await fails(2, ["acl", "set", "*", "admin"]), '"OWNER", "WRITE" or "READ"');
  const help = await ok(["set", "--help"]);
  assertStringIncludes(help, "Examples:\n  postern set note");
  assert(!help.includes("\x1b"));
});

Deno.test("test runs the tests that it is given, and tells them of --served", async () => {
  using folder = tempFolder();
  const file = `${folder.path}/served.test.js`;
  Deno.writeTextFileSync(
    file,
    `Deno.test("x", () => { if (Deno.args[0] !== "--served") throw 1 })`,
  );
  const [served, plain] = await Promise.all(
    [["--served"], []].map((flags) => run(["test", ...flags], { cwd: folder.path })),
  );
  assertEquals([served.code, plain.code], [0, 1]);
  assertStringIncludes(served.stdout, "1 passed");
});

Deno.test("serve takes limits and periods by name, and refuses one that it does not know", async () => {
  const args = ["serve", "--port", "0", "--store", ":memory:", "--json"];
  await using scene = await startScene();
  const periods = ["--timing", "turn=100", "--timing", "offline=30000"];
  await using server = start([...args, "--limit", "documentBytes=500", ...periods]);
  const { url } = JSON.parse((await server.stdout.shows(/.*\n/))[0]);
  const client = new MemoryClient({ transport: webSocketTransport(url) });
  client.enableKey(signerOf("alice"));
  const { offline } = await new Promise<Greeting>((greeted) =>
    client.greetingListeners.add(greeted)
  );
  client.close();
  assertEquals(offline, 30_000);
  const big = ["set", "note", `"${"x".repeat(600)}"`, "--space", "home", "--url", url];
  assertMatch(await fails(1, big, scene.alice), /^LimitError: .*documentBytes is 500\. Keep less/);
  assertEquals((await server.stop("SIGINT")).code, 0);
  assertStringIncludes(await fails(2, [...args, "--limit", "bytes=1"]), "bytes");
});

Deno.test("pieces need no patterns here when the server runs them", async () => {
  await using served = await startScene({ patterns: `${ROOT}tests/cli/counter.ts` });
  await ok(["piece", "new", "counter", "--id", "root"], served.alice);
  assertEquals(await ok(["piece", "call", "root", "add", "2"], served.alice), "2");
  assertEquals(await ok(["piece", "get", "root", "n"], served.bob), "2");
  await using plain = await startScene();
  assertStringIncludes(await fails(2, ["piece", "new", "counter"], plain.alice), "--patterns");
});
