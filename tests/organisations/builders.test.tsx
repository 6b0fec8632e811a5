import { assert, assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError } from "../../mod.ts";
import * as p from "../../runner/builder/mod.ts";
import { mount } from "../../runner/render/parts.ts";
import { RenderTree } from "../../runner/render/render_tree.ts";
import { Runtime } from "../../runner/runtime.ts";
import { didOf } from "../support/keys.ts";
import { record, shown } from "../support/observe.ts";
import { at, projects } from "./projects.ts";

for (const mode of ["unserved", "served", "served to bare clients"] as const) {
  Deno.test(`${mode}, outputs follow what handlers do to a nested group`, async () => {
    await using world = await projects(mode, {
      compute: ({ state }) => [
        p.currentPrincipal(),
        p.spaceOf(state),
        p.spaceAccess(state),
        p.spaceAccessOf(state, p.currentPrincipal()!),
        p.spaceMembers(state)?.groups,
        state.key("n").get(),
      ],
      handle({ state }, [change, space, grantee]) {
        if (change === "grant") p.grantSpaceAccess(at(space), grantee, "READ");
        else (change === "clear" ? p.clearSpaceAccess : p.revokeSpaceAccess)(at(space), grantee);
        state.key("n").increment();
      },
    });
    const { admins, dana, danas, org, eng, backend, project } = world;
    const states = record(danas.outputs.value);
    await assertRejects(() => danas.handlers.run(["grant", eng, dana.did]), AuthorizationError);
    let n = 0;
    for (
      const [space, grantee, remedy] of [
        [backend, dana.did, "grant"],
        [eng, `group:${backend}`, "grant"],
        [eng, dana.did, "clear"],
        [org, dana.did, "clear"],
      ]
    ) {
      await world.idle();
      states.length = 0;
      await admins.handlers.run(["revoke", space, grantee]);
      await world.idle();
      assertEquals(new Set(states.map(({ status }) => status)), new Set(["denied"]));
      await admins.handlers.run([remedy, space, grantee]);
      await world.idle();
      const expected = [dana.did, project, "WRITE", "WRITE", { [eng]: "WRITE" }, n += 2];
      assertEquals(shown(danas.outputs.value), expected);
    }
  });

  Deno.test(`${mode}, another's level is for an OWNER, and for the server's run`, async () => {
    const other = didOf("gus");
    await using world = await projects(mode, {
      compute: ({ state }) => p.spaceAccessOf(state, other) ?? "not told",
    });
    const { admin, admins, danas, backend } = world;
    const values = [admins.outputs.value, danas.outputs.value];
    values.forEach(record);
    for (const level of ["none", "WRITE"]) {
      await world.idle();
      const told = mode === "served to bare clients" ? level : "not told";
      assertEquals(values.map(shown), [level, told]);
      await admin.client.grantSpaceAccess(backend, other, "READ");
    }
  });
}

Deno.test("rendered nodes purge on a removal from a nested group, and heal on a grant on the path", async () => {
  await using world = await projects("unserved", {});
  const { admin: { client }, dana, eng, backend, project } = world;
  await client.cell(project, "note").set("hello");
  using runtime = new Runtime(world.device("dana").storage);
  const texts = new Map<unknown, unknown>();
  const tree = new RenderTree(runtime, (operations) => {
    for (const operation of operations) {
      if (operation[0] === "remove") texts.delete(operation[1]);
      if (operation[0] === "text" || operation[0] === "change") {
        texts.set(operation[1], operation.at(-1));
      }
    }
  });
  const context = { tree, mount, origin: { runtime }, pieces: [], parent: 0, depth: 0 };
  mount(<p>{runtime.cell<string>(project, "note")}</p>, context, 0);
  const isShown = () => world.idle().then(() => [...texts.values()].includes("hello"));
  assert(await isShown());
  for (const space of [backend, eng, project]) {
    await client.revokeSpaceAccess(backend, dana.did);
    await client.clearSpaceAccess(eng, dana.did);
    assert(!await isShown());
    await client.grantSpaceAccess(space, dana.did, "READ");
    assert(await isShown());
  }
});
