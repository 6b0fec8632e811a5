import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError } from "../../mod.ts";
import { queryName } from "../../protocol/query/query_name.ts";
import { Plan } from "../../protocol/query/plan.ts";
import { collection } from "../../runner/builder/mod.ts";
import type { Message } from "../support/network.ts";
import { probed } from "../support/probe.ts";
import { RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

const verdictsIn = (replies: Message[]) =>
  replies.filter(({ type }) => type.startsWith("commit/"))
    .map(({ error }) => error ? error.code ?? error.name : "applied");

Deno.test("an event that repeats another's seed can't replace the item that it added", async () => {
  await using world = await probed({
    served: true,
    handle: (_, text) => collection("notes").add(text),
  });
  const raw = await RawClient.inSpace(world, "bob", world.space);
  const send = (seed: string, text: string) =>
    raw.send(
      raw.commit("", null, {
        writes: [],
        event: { seed, calls: [["root", { handler: "run", event: text }]] },
      }),
    );
  const replies = [
    ...await send("a", "first"),
    ...await send("a", "second"),
    ...await send("b", "third"),
  ];
  const { items } = await world.alice.client.collection(world.space, "root:notes").query().get();
  assertEquals(verdictsIn(replies), ["applied", "piece", "applied"]);
  assertEquals(items.map(({ value }) => value), ["first", "third"]);
});

Deno.test("a commit that read a query conflicts with a change to its page, also within one group", async () => {
  await using world = await World.shared("WRITE");
  const raw = await RawClient.inSpace(world, "bob", world.space);
  const name = queryName(":item:seats/", new Plan({ where: { row: 7 } }));
  const [{ version }] = await raw.send({ type: "watch", watches: [[2, 1, name]] });
  const take = (id: string, row: number) =>
    raw.commit(`:item:seats/${id}`, { row }, { reads: [[name, version]] });
  assertEquals(verdictsIn(await raw.send(take("a", 8), take("b", 7), take("c", 7))), [
    "applied",
    "applied",
    "ConflictError",
  ]);
  assertEquals(verdictsIn(await raw.send(take("d", 7))), ["ConflictError"]);
});

Deno.test("two principals who have the same per-user query open each see their own", async () => {
  await using world = await World.shared("WRITE");
  const drafts = [world.alice, world.bob].map(({ client }) =>
    client.collection(world.space, "drafts", { scope: "user" })
  );
  const queries = drafts.map((own) => own.query());
  for (const query of queries) query.subscribe(() => {});
  await Promise.all([drafts[0].add("her secret"), drafts[1].add("his own")]);
  await world.idle();
  const pages = await Promise.all(queries.map((query) => query.get()));
  assertEquals(pages.map(({ items }) => items.map(({ value }) => value)), [["her secret"], [
    "his own",
  ]]);
  assertEquals(world.bob.link.receivedText.includes("her secret"), false);
});

Deno.test("where the server runs patterns, only it changes a piece's items, in either scope", async () => {
  await using world = await probed({ served: true, handle: () => collection("notes").add("kept") });
  const id = await world.hers.handlers.run(null) as string;
  const { client } = world.alice;
  for (const scope of ["space", "user"] as const) {
    const item = client.collection(world.space, "root:notes", { scope }).cell(id);
    await assertRejects(() => item.set("forged"), AuthorizationError, "call a handler");
    await assertRejects(() => item.delete(), AuthorizationError, "call a handler");
    await client.collection(world.space, "notes", { scope }).cell("a:b/c").set("free");
  }
  assertEquals(await client.collection(world.space, "root:notes").cell(id).get(), "kept");
});

Deno.test("a connection's open queries are limited, and closing one makes room", async () => {
  await using world = await World.shared("READ", { limits: { queriesPerConnection: 2 } });
  const raw = await RawClient.inSpace(world, "bob", world.space);
  const watch = async (limit: number) => {
    const name = queryName(":item:tasks/", new Plan({ limit }));
    const [{ type, error }] = await raw.send({ type: "watch", watches: [[limit, 1, name]] });
    return error?.code ?? type;
  };
  assertEquals([await watch(2), await watch(3), await watch(4)], [
    "watch/document",
    "watch/document",
    "queriesPerConnection",
  ]);
  await raw.send({ type: "unwatch", watches: [2] });
  assertEquals(await watch(5), "watch/document");
});
