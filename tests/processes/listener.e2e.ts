import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { once } from "node:events";
import { request } from "node:http";
import { firstState } from "../../host/live/live.ts";
import { serve, type ServeOptions } from "../../host/server/mod.ts";
import { ConnectionError, Identity, RuntimeClient, ValidationError } from "../../mod.ts";
import { didOf } from "../support/keys.ts";
import { deno, serverProcess, tempFolder } from "../support/process.ts";

const QUIET = { port: 0, store: ":memory:", log() {} };

async function admits(url: string, origin?: string): Promise<boolean> {
  const headers = {
    connection: "Upgrade",
    upgrade: "websocket",
    "sec-websocket-version": "13",
    "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==",
    ...origin && { origin },
  };
  const asked = request(url, { headers, agent: false }).end();
  const [response] = await Promise.race([once(asked, "upgrade"), once(asked, "response")]);
  await once(response.socket.destroy(), "close");
  return response.statusCode === 101;
}

Deno.test("by default only pages from loopback connect; with origins, only those", async () => {
  const pages = [
    undefined,
    "http://localhost:5173",
    "https://app.example",
    "http://localhost.example",
    "null",
  ];
  const verdicts = async (origins?: ServeOptions["origins"]) => {
    await using server = await serve({ ...QUIET, origins });
    return await Promise.all(pages.map((page) => admits(server.url, page)));
  };
  assertEquals(await verdicts(), [true, true, false, false, false]);
  assertEquals(await verdicts([" HTTPS://App.Example/ "]), [true, false, true, false, false]);
  assertEquals(await verdicts("any"), [true, true, true, true, true]);
});

Deno.test("a bad option is refused by name, before anything is opened", async () => {
  const cases: [object, string][] = [
    [{ hostname: "0.0.0.0" }, "who may create spaces"],
    [{ port: 70_000 }, "options.port"],
    [{ mode: "enforced" }, '"enforced"'],
    [{ limits: { frameSize: 10 } }, "options.limits.frameSize"],
    [{ limits: { documents: 1 } }, "documents"],
    [{ timing: { lease: 1 } }, "timing.lease"],
    [{ serviceDids: ["bob"] }, "must be a DID"],
    [{ creators: didOf("alice") }, "options.creators"],
    [{ origins: ["app.example"] }, "an origin looks like"],
    [{ stor: "x.db" }, "stor"],
  ];
  for (const [options, cause] of cases) {
    await assertRejects(() => serve({ ...QUIET, ...options }), ValidationError, cause);
  }
});

Deno.test("a port that is taken is a typed error, and leaves the store free", async () => {
  using folder = tempFolder();
  const store = `${folder.path}/store.db`;
  await using first = await serve(QUIET);
  await assertRejects(
    () => serve({ ...QUIET, store, port: first.port }),
    ConnectionError,
    "listen",
  );
  await (await serve({ ...QUIET, store })).close();
});

Deno.test("an oversized or binary message closes its socket alone", async () => {
  await using server = await serve(QUIET);
  await using client = await RuntimeClient.connect({
    url: server.url,
    identity: await Identity.generate(),
  });
  for (const [data, code] of [["x".repeat(400_000), 1009], [new Uint8Array(3), 1005]] as const) {
    const socket = new WebSocket(server.url.replace("http", "ws"));
    socket.onopen = () => socket.send(data);
    const closed = await new Promise<CloseEvent>((resolve) => socket.onclose = resolve);
    assertEquals(closed.code, code);
  }
  await client.cell(client.principal, "note").set("still here");
});

for (const [status, body] of [[400, "Bad Request"], [200, "<html>Sign in</html>"]] as const) {
  Deno.test(`a proxy that answers ${status} gives a status that names it`, async () => {
    const { promise: retried, resolve } = Promise.withResolvers<void>();
    let requests = 0;
    await using proxy = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => {
      if (++requests === 5) resolve();
      return new Response(body, { status });
    });
    await using client = await RuntimeClient.connect({
      url: `http://127.0.0.1:${proxy.addr.port}/?key=secret`,
      identity: await Identity.generate(),
      backoff: { initial: 0, max: 0 },
    });
    const { error } = await firstState(client.connection, ({ status }) => status === "offline");
    assertStringIncludes(error!.message, `${status}`);
    assert(error instanceof ConnectionError && !error.message.includes("secret"));
    const { state } = client.connection;
    await retried;
    assert(client.connection.state === state);
  });
}

Deno.test("the serve task keeps a second process off its file, and stops on SIGTERM", async () => {
  using folder = tempFolder();
  const args = ["--port", "0", "--store", `${folder.path}/store.db`];
  await using server = await serverProcess(args);
  const second = await deno(["task", "serve", ...args]);
  assertEquals(second.code, 1);
  assertStringIncludes(second.stderr, "another server is using it");
  assertEquals((await server.stop("SIGTERM")).code, 0);
  assertEquals([...Deno.readDirSync(folder.path)].map(({ name }) => name).sort(), [
    "store.db",
    "store.db-lock",
  ]);
});
