import { assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { Poll } from "../../examples/poll/poll.tsx";
import { startTest } from "../../host/testing/mod.ts";
import { AuthorizationError } from "../../mod.ts";
import {
  collection,
  follow,
  handler,
  isLink,
  type Link,
  pattern,
} from "../../runner/builder/mod.ts";
import { probed } from "../support/probe.ts";
import { World } from "../support/world.ts";

const State = z.object({ to: z.custom<Link<unknown>>(isLink).optional(), n: z.int().default(0) });
const Pin = pattern({ name: "pin", state: State, start: State }, (state) => ({
  n: state.key("n"),
  put: handler((value: unknown) => follow(state.key("to"), () => true)!.set(value as never)),
  putUnchecked: handler((value: unknown) => state.key("to").set(value as never)),
}));

Deno.test("a link can't aim a handler at another pattern's state, or at the server's records", async () => {
  await using test = await startTest({ patterns: [Poll, Pin], served: true });
  const { space, participants: { user } } = test;
  const poll = await user.createPiece(space, Poll, {
    id: "poll",
    state: { question: "?", options: [{ text: "a" }, { text: "b" }] },
  });
  await poll.handlers.vote(0);
  const put = async (place: Omit<Link["$link"], "space">, value: unknown) => {
    const pin = await user.createPiece(space, Pin, {
      state: { to: { $link: { space, ...place } } },
    });
    await pin.handlers.put(value);
  };
  for (
    const [place, value] of [
      [{ id: "poll", path: ["options", 1, "votes"] }, 99],
      [{ id: "poll", scope: "user" }, {}],
      [{ id: "item:poll:ballots/forged" }, {}],
      [{ id: "pieces", path: ["poll"] }, "pin"],
      [{ id: "space:room" }, { space }],
      [{ id: "later", scope: "user" }, { choice: 1 }],
    ] as const
  ) await assertRejects(() => put(place, value), AuthorizationError, "through a link");
  assertEquals(await poll.outputs.tally.get(), [1, 0]);

  const peer = await user.createPiece(space, Pin);
  const to = { $link: { space, id: peer.id, path: ["n"] } };
  const { handlers } = await user.createPiece(space, Pin, { state: { to } });
  await assertRejects(() => handlers.putUnchecked(9), AuthorizationError, "through a link");
  await put({ id: peer.id, path: ["n"] }, 3);
  await put({ id: "note" }, "plain");
  assertEquals([await peer.outputs.n.get(), await user.cell(space, "note").get()], [3, "plain"]);
});

Deno.test("a link that a member plants in a plain document does not steer another's handler", async () => {
  const Board = pattern({
    name: "board",
    state: z.object({ price: z.int().default(100), shown: z.unknown().optional() }),
    user: z.object({ secret: z.string().default("hers") }),
  }, (state) => {
    const text = collection<{ text: unknown }>("notes", { of: "space" }).cell("a").key("text");
    return {
      state,
      clear: handler(() => text.set(0)),
      publish: handler(() => state.key("shown").set(text.get())),
    };
  });
  await using test = await startTest({ patterns: [Board], served: true });
  const { space, participants: { user } } = test;
  const { handlers, id } = await user.createPiece(space, Board);
  const plant = ($link: Link["$link"]) => user.cell(space, "item:notes/a").set({ text: { $link } });
  await user.cell(user.principal, "diary").set("private");
  for (
    const [link, call] of [
      [{ space, id, path: ["price"] }, handlers.clear],
      [{ space, id, scope: "user", path: ["secret"] }, handlers.publish],
      [{ space: user.principal, id: "diary" }, handlers.publish],
    ] as const
  ) {
    await plant(link);
    await assertRejects(() => call(), AuthorizationError, "link");
  }
  await plant({ space, id, path: ["price"] });
  await handlers.publish();
  assertEquals(await user.cell(space, id).get({ fresh: true }), { shown: 100 });
});

Deno.test("a handler can write the home of a sender who has never opened it", async () => {
  await using world = new World();
  world.serve([Pin]);
  const { client: user } = await world.join("alice");
  const space = await user.createSpace();
  const to = { $link: { space: user.principal, id: "note" } };
  await (await user.createPiece(space, Pin, { state: { to } })).handlers.put("mine");
  assertEquals(await user.cell(user.principal, "note").get(), "mine");
});

Deno.test("nor an output that makes a space, while a link in one's own document reads as oneself", async () => {
  const textIn = (scope: "space" | "user") =>
    collection<{ text: unknown }>("notes", { of: "space", scope }).cell("a").key("text");
  await using world = await probed(
    {
      served: true,
      compute: () => Pin.inSpace("copy").create({ n: textIn("space").get() as number }),
      handle: (_, event) => event === "read" ? textIn("user").get() : textIn("user").set(1),
    },
    "WRITE",
    Pin,
  );
  const { space, far } = world;
  world.patterns = [];
  const { client } = await world.join("alice");
  const { outputs, handlers } = client.piece(space);
  const plant = (scope: "space" | "user", $link: Link["$link"]) =>
    client.cell(space, "item:notes/a", { scope }).set({ text: { $link } });
  await plant("space", { space, id: "root", scope: "user", path: ["note"] });
  await assertRejects(() => outputs.value.get(), AuthorizationError, "follow()");
  await plant("user", { ...far.link.$link, path: ["n"] });
  assertEquals(await handlers.run("read"), 7);
  await assertRejects(() => handlers.run("write"), AuthorizationError, "through a link");
});
