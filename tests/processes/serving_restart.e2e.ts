import { assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { serve } from "../../host/server/mod.ts";
import { ValidationError } from "../../mod.ts";
import { fails } from "../cli/command.ts";
import { ROOT, serverProcess, tempFolder } from "../support/process.ts";

Deno.test("a served store is not opened to clients' writes by leaving out its patterns", async () => {
  using folder = tempFolder();
  const options = { port: 0, store: `${folder.path}/store.db`, log() {} };
  await (await serve({ ...options, patterns: `${ROOT}tests/cli/counter.ts` })).close();
  assertEquals(
    (await assertRejects(() => serve(options), ValidationError, "are served")).code,
    "option",
  );
  assertStringIncludes(
    await fails(2, ["serve", "--port", "0", "--store", options.store]),
    "--no-patterns",
  );
  await using handedBack = await serverProcess([
    "--port",
    "0",
    "--store",
    options.store,
    "--no-patterns",
  ]);
  await handedBack.stop("SIGTERM");
  await (await serve(options)).close();
});
