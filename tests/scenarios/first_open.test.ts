// A first open is live from its first document on, before its barrier is answered.
import { assertEquals, assertInstanceOf } from "@std/assert";
import * as z from "zod";
import { AuthorizationError } from "../../mod.ts";
import { documentName } from "../../protocol/document/document_name.ts";
import { collection, handler, pattern } from "../../runner/builder/mod.ts";
import type { Message, TestLink } from "../support/network.ts";
import { record, shown, track } from "../support/observe.ts";
import { World } from "../support/world.ts";

/** Keeps back the answers to a link's barriers, until the returned function is called. */
function delayBarriers(link: TestLink): () => void {
  const delayed: Message[] = [];
  link.tamperDown = (message) => message.type === "synced" ? (delayed.push(message), []) : message;
  return () => {
    link.tamperDown = undefined;
    link.wire.inject(JSON.stringify(delayed));
  };
}

Deno.test("a revoke before a first open's barrier purges what has shown, and the barrier restores nothing", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob: { client, link, did, events }, space } = world;
  const answerBarriers = delayBarriers(link);
  const [note, log] = [client.cell(space, "note"), client.cell<string[]>(space, "log")];
  record(note);
  record(log);
  const early = track(log.push("early"));
  await world.idle();
  assertEquals([shown(note), shown(log), early.status], ["hello", ["early"], "resolved"]);

  link.wire.up.hold();
  const late = track(log.push("late"));
  await alice.client.revokeSpaceAccess(space, did);
  await link.wire.up.release();
  answerBarriers();
  await world.idle();
  assertInstanceOf(late.error, AuthorizationError);
  assertEquals(
    [shown(note), shown(log), late.error.outcome, events],
    ["denied", "denied", "rejected", ["lost"]],
  );
});

Deno.test("a session can take the write turn before its first open's barrier", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob: { storage, link }, space } = world;
  delayBarriers(link);
  const replica = storage.open(space);
  replica.observe(documentName("note"), () => {});
  await world.idle();
  await replica.session.takeTurn();
  const write = track(alice.client.cell(space, "note").set("later"));
  await world.idle();
  assertEquals(write.status, "waiting");
  replica.session.releaseTurn();
  await world.idle();
  assertEquals(write.status, "resolved");
});

Deno.test("before a first open's barrier, a handler waits for the pending writes that its query hides", async () => {
  const State = z.object({ n: z.number().default(0) });
  const Counter = pattern({ name: "counter", state: State }, (state) => {
    const tasks = collection("tasks", { of: "space" });
    const count = handler(() => state.key("n").set(tasks.query({})?.items.length ?? 0));
    return { state, count };
  });
  await using world = new World();
  world.patterns = [Counter];
  const [owner, { client, link }] = [await world.join("alice"), await world.join("alice")];
  const space = await owner.client.createSpace();
  await owner.client.createPiece(space, Counter, { id: "root" });
  const answerBarriers = delayBarriers(link);
  const { handlers, outputs: { state } } = client.piece<typeof Counter>(space);
  const tasks = client.collection(space, "tasks");
  record(tasks.query({}));
  record(state);
  await world.idle();
  const done = Promise.all([tasks.add({}), handlers.count()]);
  await world.idle();
  answerBarriers();
  await done;
  assertEquals([shown(state), link.count("commit/failed")], [{ n: 1 }, 0]);
});
