import { assertEquals } from "@std/assert";
import { once } from "node:events";
import { readKeyFile } from "../../host/cli/connection/key_file.ts";
import { bindText, readText } from "../../host/yjs/mod.ts";
import { Identity, RuntimeClient } from "../../mod.ts";
import { ok, startScene } from "../cli/command.ts";
import { serverProcess, tempFolder } from "../support/process.ts";

const LONG = "é🙂".repeat(10_000);

/** Opens the text "minutes". `append` resolves once the edit, and any compaction that it causes, is stored. */
function open(client: RuntimeClient, space: string) {
  const binding = bindText(client, space, "minutes");
  const text = async () => (await binding.get()).doc.getText();
  const stored = () => client.cell<{ updates: object }>(space, "minutes").get({ fresh: true });
  return {
    stored,
    copies: async () => [readText(await stored()), String(await text())],
    async append(words: string) {
      await client.spaceAccess(space).get();
      const shown = await text();
      shown.insert(shown.length, words);
      await client.synced(space);
      await client.synced(space);
    },
  };
}

Deno.test("a text comes back from its export, and an import replaces it in an open editor", async () => {
  await using scene = await startScene();
  const { alice, space } = scene;
  await using client = await RuntimeClient.connect({
    url: alice.env.POSTERN_URL,
    identity: await readKeyFile(alice.env.POSTERN_IDENTITY),
  });
  const original = open(client, space);
  for (const words of [LONG, " end"]) await original.append(words);
  assertEquals(Object.keys((await original.stored())!.updates).map((key) => key[0]), ["w", "e"]);
  const stdin = await ok(["export"], alice);

  const other = await client.createSpace();
  await ok(["import", "-", "--space", other], { ...alice, stdin });
  await open(client, other).append(" of the copy");
  assertEquals(await ok(["text", "minutes", "--space", other], alice), `${LONG} end of the copy`);

  await original.append(" and later");
  await ok(["import", "-", "--overwrite"], { ...alice, stdin });
  assertEquals(await original.copies(), Array(2).fill(`${LONG} end`));
  await original.append(" again");
  assertEquals(await original.copies(), Array(2).fill(`${LONG} end again`));
});

Deno.test("a restore sets a text back in an open editor, which goes on editing", async () => {
  using folder = tempFolder();
  const [store, backup] = [["--store", `${folder.path}/store.db`], `${folder.path}/backup.db`];
  await using first = await serverProcess(["--port", "0", ...store]);
  await using client = await RuntimeClient.connect({
    url: first.url,
    identity: await Identity.generate(),
    backoff: { initial: 20, max: 50 },
  });
  const minutes = open(client, await client.createSpace());
  await minutes.append("kept");
  await ok(["backup", backup, ...store]);
  await minutes.append(LONG);

  await first.stop("SIGKILL");
  const reset = once(client, "spacereset");
  await ok(["restore", backup, ...store]);
  await using _second = await serverProcess(["--port", first.port, ...store]);
  await reset;
  assertEquals(await minutes.copies(), ["kept", "kept"]);
  await minutes.append(" again");
  assertEquals(await minutes.copies(), ["kept again", "kept again"]);
});
