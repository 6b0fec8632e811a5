import { assertEquals } from "@std/assert";
import type { LiveView } from "../../mod.ts";
import { didOf } from "../support/keys.ts";
import { type Company, company } from "./company.ts";

/** Follows a view. The result tells its status, or once it is ready what `describe` makes of it. */
function follow<T>(world: Company, view: LiveView<T>, describe: (value: T) => unknown) {
  view.subscribe(() => {});
  return async () => {
    await world.idle();
    return view.state.status === "ready" ? describe(view.state.value) : view.state.status;
  };
}

Deno.test("an explanation follows each list on its path, and a disabling", async () => {
  await using world = await company({ serviceDids: [didOf("service")] });
  const { admin: { client }, dana, org, eng, project } = world;
  const service = await world.join("service");
  const reason = follow(world, client.spaceExplanation(project, dana.did), ({ reason }) => reason);
  const steps = [
    [() => client.revokeSpaceAccess(eng, dana.did), "unlisted"],
    [() => client.grantSpaceAccess(eng, `group:${org}`, "READ"), "group"],
    [() => service.client.setDisabled(dana.did, true), "disabled"],
    [() => service.client.setDisabled(dana.did, false), "group"],
    [() => client.revokeSpaceAccess(org, dana.did), "revoked"],
  ] as const;
  assertEquals(await reason(), "group");
  for (const [step, expected] of steps) {
    await step();
    assertEquals(await reason(), expected);
  }
});

Deno.test("a live explanation is for owners, and shows only the lists that they may read", async () => {
  await using world = await company();
  const { admin: { client }, dana, gus, eng, project } = world;
  await client.grantSpaceAccess(project, gus.did, "WRITE");
  const view = gus.client.spaceExplanation(project, dana.did);
  const lists = follow(world, view, ({ entries }) => entries.map(({ space }) => space));
  assertEquals(await lists(), "denied");
  await client.grantSpaceAccess(project, gus.did, "OWNER");
  assertEquals(await lists(), [project]);
  await client.grantSpaceAccess(eng, gus.did, "READ");
  assertEquals(await lists(), [project, eng]);
  await client.revokeSpaceAccess(eng, gus.did);
  assertEquals(await lists(), [project]);
  await client.grantSpaceAccess(project, gus.did, "READ");
  assertEquals(await lists(), "denied");
});

Deno.test("one person's live history covers the descendants that its watcher owns", async () => {
  await using world = await company();
  const { admin: { client }, dana, gus, org, eng, project } = world;
  await client.grantSpaceAccess(org, gus.did, "OWNER");
  const history = gus.client.spaceHistory(org, { principal: dana.did, limit: 2 });
  const spaces = follow(
    world,
    history,
    ({ items, next }) => [items.map(({ space }) => space), !!next],
  );
  assertEquals(await spaces(), [[eng, org], false]);
  await client.grantSpaceAccess(project, dana.did, "READ");
  assertEquals(await spaces(), [[project, eng], true]);
  await history.more();
  assertEquals(await spaces(), [[project, eng, org], false]);
  await client.revokeSpaceAccess(eng, gus.did);
  assertEquals(await spaces(), [[project, org], false]);
  assertEquals(
    (await history.get()).items,
    (await gus.client.accessHistory(org, { principal: dana.did })).items,
  );
});

Deno.test("one person's live history shows their entry in a new descendant", async () => {
  await using world = await company();
  const { admin: { client }, gus, org } = world;
  const history = client.spaceHistory(org, { principal: gus.did });
  const spaces = follow(world, history, ({ items }) => items.map(({ space }) => space));
  assertEquals(await spaces(), []);
  const child = await world.inOrg({ [gus.did]: "READ" });
  assertEquals(await spaces(), [child]);
});
