// What must be there after a released version's store has been migrated, in either database.
import { assert, assertEquals, assertRejects } from "@std/assert";
import { serve } from "../../../host/server/mod.ts";
import { AuthorizationError, Identity, RuntimeClient } from "../../../mod.ts";
import type { Store } from "../../../storage/server/store/store.ts";
import { didOf, seedOf } from "../../support/keys.ts";
import { readAll } from "../change_log_suite.ts";
import { BLOB, type Made, TASKS, UNTIL } from "./content.ts";

/** What no new client can see: old sessions' documents and watermarks, and when grants end. */
export async function assertKeepsSessions(store: Store, { space }: Made): Promise<void> {
  const sessions = await store.readIdleSessions(0);
  const bobs = sessions.find(({ key }) => key.startsWith(didOf("bob")))!;
  assertEquals((await store.readWatermarks([bobs]))[0]?.n, 2);
  assertEquals(await store.readTexts([{ space, key: `@${bobs.key} session:draft` }]), ['"unsent"']);
  assertEquals((await store.readDues(9)).map((row) => ({ ...row })), [{ space, due: UNTIL }]);
  const personal = await store.readPersonalBytes({ space, limit: 9 });
  assertEquals(Object.fromEntries(personal.map(({ principal, bytes }) => [principal, bytes])), {
    [didOf("alice")]: `${didOf("alice")} user:mine😀"Alice's"`.length,
    [didOf("bob")]: `${didOf("bob")} user:mine😀"Bob's"@${bobs.key} session:draft"unsent"`.length,
  });
  assertEquals(await store.countSpaces([didOf("alice")]), [1]);
}

/** The change log has the list and each shared document, as they are now, and nothing else. */
export async function assertLogsAll(store: Store, { space }: Made): Promise<void> {
  for (const tree of [space, undefined]) {
    const [list, ...changes] = (await readAll(store, { tree })).changes;
    assertEquals([list.key, JSON.parse(list.text!)[didOf("bob")]], [`:of:${space}`, "WRITE"]);
    const found = changes.map(({ key, text }) => [key.split("/")[0], text]);
    const note = JSON.stringify({ title: "é\0😀", lines: ["one", "two"] });
    const tasks = TASKS.map((task) => [":item:tasks", JSON.stringify(task)]);
    assertEquals(found.sort(), [[":note", note], ...tasks].sort());
  }
}

export async function assertServesAll(store: string, { space, token, hash }: Made): Promise<void> {
  await using server = await serve({ port: 0, store, log() {} });
  const join = async (name: string) =>
    RuntimeClient.connect({ url: server.url, identity: await Identity.fromSeed(seedOf(name)) });
  await using alice = await join("alice");
  await using bob = await join("bob");
  await using dave = await join("dave");
  await using erin = await join("erin");

  const note = { title: "é\0😀", lines: ["one", "two"] };
  assertEquals(await bob.cell(space, "note").get(), note);
  assertEquals(await bob.cell(space, "gone").get(), undefined);
  assertEquals(await alice.cell(space, "mine😀", { scope: "user" }).get(), "Alice's");
  assertEquals(await bob.cell(space, "mine😀", { scope: "user" }).get(), "Bob's");
  assertEquals(await (await bob.getBlob(space, hash))!.text(), BLOB);
  await assertRejects(() => dave.cell(space, "note").get(), AuthorizationError);
  assertEquals(await bob.spaces().get(), [{ space, level: "WRITE" }]);

  const tasks = bob.collection<{ title: string; due: number }>(space, "tasks");
  await tasks.add({ title: "Dry", due: 2.5 });
  const { items } = await tasks.query({ orderBy: "due" }).get();
  assertEquals(items.map(({ value }) => value.title), ["Sand", "Paint", "Dry", "Wax"]);

  assertEquals(await erin.acceptInvite(token), { space, level: "WRITE" });
  const history = (await alice.accessHistory(space)).items;
  assertEquals(
    history.slice(0, 3).map(({ principal, level, until }) => [principal, level, until]),
    [
      [didOf("erin"), "WRITE", undefined],
      [didOf("dave"), null, undefined],
      [didOf("carol"), "READ", UNTIL],
    ],
  );
  assert(history.length === 6 && history.slice(3).every(({ cause }) => cause === "creation"));

  // The old space can be a parent and a group.
  const child = await alice.createSpace({ parent: space, grants: { [`group:${space}`]: "WRITE" } });
  await bob.cell(child, "note").set("new");
  await assertRejects(() => dave.synced(child), AuthorizationError);
  assertEquals(await bob.spaces().get({ fresh: true }), [
    { space, level: "WRITE" },
    { space: child, level: "WRITE", parent: space },
  ]);
  await alice.revokeSpaceAccess(space, bob.principal);
  await assertRejects(() => bob.cell(child, "note").get({ fresh: true }), AuthorizationError);
  assertEquals(await bob.spaces().get({ fresh: true }), []);
}
