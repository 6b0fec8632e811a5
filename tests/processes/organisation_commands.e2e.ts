import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { createKeyFile } from "../../host/cli/connection/key_file.ts";
import { fails, ok, run, startScene } from "../cli/command.ts";
import { tempFolder } from "../support/process.ts";

Deno.test("a project is shared with a group, left, cleared and explained", async () => {
  await using scene = await startScene();
  const { alice, bob, space: org } = scene;
  const project = await ok(
    ["space", "create", "--parent", org, "--grant", `group:${org}=write`],
    alice,
  );
  const acl = (...args: string[]) => ["acl", ...args, "--space", project];
  assertEquals(await ok(["space", "ls"], bob), `READ  ${org}\nWRITE   ${project}`);
  assertEquals(await ok(acl("explain"), bob), "WRITE");
  await fails(3, acl("explain", alice.did), bob);
  assertStringIncludes(await fails(2, acl("remove", org), alice), `"group:${org}"`);

  assertEquals(await run(acl("remove", bob.did), bob), { code: 0, stdout: "", stderr: "" });
  assertEquals(
    await ok(acl("explain", bob.did), alice),
    `none: revoked here or in an ancestor\n  none  ${bob.did} in ${project}`,
  );
  assertEquals((await run(acl("clear", bob.did), alice)).stderr, "");
  assertMatch((await run(acl("clear", bob.did), alice)).stderr, /^Nothing changed/);
  assertEquals(await ok(acl("explain"), bob), "WRITE");
});

Deno.test("the command says when a grant has no effect, and what a deletion covers", async () => {
  await using scene = await startScene();
  const { alice, bob, space: org } = scene;
  const project = await ok(["space", "create", "--parent", org], alice);
  const grant = () => run(["acl", "set", bob.did, "write", "--space", project], alice);
  assertEquals(await grant(), { code: 0, stdout: "", stderr: "" });
  await scene.owner.revoke(bob.did);
  const { code, stderr } = await grant();
  assertEquals(code, 0);
  assertStringIncludes(stderr, `no effect while ${bob.did} is revoked in ${org}`);
  assertStringIncludes(await fails(2, ["space", "delete"], alice), "descendants");
});

Deno.test("a service lists the roots, a principal's spaces and the disabled", async () => {
  using folder = tempFolder();
  const key = `${folder.path}/service.key`;
  await using scene = await startScene({ serviceDids: [(await createKeyFile(key)).did] });
  const { alice, bob, space } = scene;
  const service = { env: { ...alice.env, POSTERN_IDENTITY: key } };
  await ok(["principal", "disable", bob.did], service);
  assertEquals(await ok(["principal", "disabled"], service), bob.did);
  assertEquals(await ok(["space", "ls", "--principal", bob.did], service), `READ  ${space}`);
  await fails(3, ["space", "roots"], alice);
  await scene.owner.deleteSpace();
  assertEquals(await ok(["space", "roots"], service), `${space} (deleted)`);
});
