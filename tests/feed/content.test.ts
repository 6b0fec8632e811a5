import { assertEquals, assertRejects } from "@std/assert";
import { startTest } from "../../host/testing/mod.ts";
import { AuthorizationError, ValidationError } from "../../mod.ts";
import { didOf } from "../support/keys.ts";
import { World } from "../support/world.ts";
import { addItems, brief, catchUp, follow, untilCaughtUp } from "./follower.ts";

Deno.test("a feed starts with what exists, in the order of the last writes, and goes on live", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  await alice.client.cell(space, "gone").set(1);
  const id = await bob.client.collection(space, "tasks").add({ title: 'a "b"\n' });
  await alice.client.cell(space, "gone").delete();
  await alice.client.cell(space, "note").set("again");

  const { changes } = await catchUp(alice.client.changes(space));
  assertEquals(changes.map(({ cursor: _, ...change }) => change), [
    { kind: "access", space, value: { [alice.did]: "OWNER", [bob.did]: "WRITE" }, by: alice.did },
    { kind: "document", space, collection: "tasks", id, value: { title: 'a "b"\n' }, by: bob.did },
    { kind: "document", space, id: "note", value: "again", by: alice.did },
  ]);

  const feed = follow(world, alice.client.changes(space, { after: changes[1].cursor }));
  assertEquals(await feed.news(), ['note="again"']);
  await bob.client.cell(space, "note").set(null);
  assertEquals(await feed.news(), ["note=null"]);
  await bob.client.cell(space, "note").delete();
  assertEquals(await feed.news(), ["note=deleted"]);
});

Deno.test("an edited document comes whole, from the cache and after a restart from the store", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  const list = client.cell<number[]>(space, "list");
  await list.set([1]);
  await list.push(2);
  assertEquals((await catchUp(client.changes(space))).briefs.at(-1), "list=[1,2]");
  await list.push(3);
  await world.restart();
  assertEquals((await catchUp(client.changes(space))).briefs.at(-1), "list=[1,2,3]");
});

Deno.test("nobody's private documents appear, not the reader's own and not for a service", async () => {
  await using world = await World.shared("WRITE", { serviceDids: [didOf("service")] });
  const { alice, bob, space } = world;
  const service = await world.join("service");
  const feeds = [alice.client.changes(space), service.client.allChanges()]
    .map((feed) => follow(world, feed));
  for (const feed of feeds) await feed.news();
  for (const { client } of [alice, bob, service]) {
    await client.cell(space, "draft", { scope: "user" }).set("secret");
    await client.cell(space, "caret", { scope: "session" }).set("secret");
    await client.collection(space, "diary", { scope: "user" }).add("secret");
  }
  await bob.client.cell(space, "draft").set("shared");
  for (const feed of feeds) assertEquals(await feed.news(), ['draft="shared"']);
  for (const feed of [alice.client.changes(space), service.client.allChanges()]) {
    assertEquals((await catchUp(feed)).briefs, ["access", 'note="hello"', 'draft="shared"']);
  }
});

Deno.test("a feed covers descendants, and no sibling, ancestor or other tree", async () => {
  await using world = await World.shared("READ");
  const { alice: { client }, bob, space: org } = world;
  const team = await client.createSpace({ parent: org, grants: { [bob.did]: "OWNER" } });
  const sibling = await client.createSpace({ parent: org, grants: { [bob.did]: "OWNER" } });
  const other = await bob.client.createSpace({ grants: { [client.principal]: "WRITE" } });
  const names = { [org]: "org", [team]: "team", [sibling]: "sibling", [other]: "other" };
  const feed = follow(world, bob.client.changes(team), names);
  assertEquals(await feed.news(), ["team access"]);

  const project = await client.createSpace({ parent: team });
  const task = await client.createSpace({ parent: project });
  const nephew = await client.createSpace({ parent: sibling });
  Object.assign(names, { [project]: "project", [task]: "task", [nephew]: "nephew" });
  assertEquals(await feed.news(), ["project access", "task access"]);
  for (const space of [org, sibling, nephew, other, task]) await client.cell(space, "n").set(1);
  assertEquals(await feed.news(), ["task n=1"]);
  const { changes } = await catchUp(bob.client.changes(project));
  assertEquals(changes.map((change) => change.kind === "access" && change.parent), [
    team,
    project,
    false,
  ]);

  await client.deleteSpace(sibling);
  await client.deleteSpace(project);
  assertEquals((await feed.news()).sort(), ["project spaceDeleted", "task spaceDeleted"]);
  assertEquals((await catchUp(bob.client.changes(team))).briefs, ["access"]);
});

Deno.test("a feed of one collection keeps lists, and leaves out other documents", async () => {
  await using world = await World.shared();
  const { alice: { client }, bob, space } = world;
  await addItems(client, space, 1_200);
  await client.collection(space, "tasks2").cell("x").set(0);
  await client.collection(space, "tasks").cell("a/b").set(1);
  const feed = follow(world, client.changes(space, { collection: "tasks" }));
  assertEquals(await feed.news(), ["access", "tasks/a/b=1"]);
  await client.grantSpaceAccess(space, bob.did, "WRITE");
  assertEquals(await feed.news(), ["access"]);
});

Deno.test("only a service follows the whole store, live and with deleted trees", async () => {
  await using world = await World.shared("none", { serviceDids: [didOf("service")] });
  const { alice, bob, space } = world;
  const error = await assertRejects(() => alice.client.allChanges().next(), AuthorizationError);
  assertEquals(error.code, "service");

  const his = await bob.client.createSpace();
  const { client } = await world.join("service");
  const feed = follow(world, client.allChanges(), { [space]: "hers", [his]: "his" });
  assertEquals(await feed.news(), ["hers access", 'hers note="hello"', "his access"]);
  await bob.client.cell(his, "n").set(1);
  assertEquals(await feed.news(), ["his n=1"]);
  await alice.client.deleteSpace(space);
  assertEquals(await feed.news(), ["hers spaceDeleted"]);
});

Deno.test("a home that was never opened can be followed", async () => {
  await using world = new World();
  const { client, did } = await world.join("alice");
  assertEquals((await catchUp(client.changes(did))).briefs, ["access"]);
});

Deno.test("bad arguments are named", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  const codeOf = async (where: string, options: object) =>
    (await assertRejects(() => client.changes(where, options).next(), ValidationError)).code;
  assertEquals(await codeOf("org", {}), "did");
  assertEquals(await codeOf(space, { since: "x" }), "option");
  assertEquals(await codeOf(space, { collection: "a/b" }), "id");
  for (const after of [12, "", "12", "x".repeat(5_000)]) {
    assertEquals(await codeOf(space, { after }), "cursor");
  }
});

Deno.test("the test kit's participants follow feeds", async () => {
  await using test = await startTest({ participants: { alice: "OWNER", bob: "WRITE" } });
  const { alice, bob } = test.participants;
  const feed = alice.changes(test.space);
  await untilCaughtUp(feed);
  await alice.cutLink();
  await bob.cell(test.space, "note").set("hi");
  await alice.restoreLink();
  assertEquals((await untilCaughtUp(feed)).map((c) => brief(c)), ['note="hi"', "caughtUp"]);
});
