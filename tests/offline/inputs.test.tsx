import { assertEquals } from "@std/assert";
import * as z from "zod";
import { coreOf } from "../../host/core/core.ts";
import { versioned } from "../../mod.ts";
import type { RenderOperation } from "../../protocol/pieces/render_messages.ts";
import { collection, handler, pattern } from "../../runner/builder/mod.ts";
import type { Person } from "../support/world.ts";
import { laptop } from "./laptop.ts";

const inputs = ({ client }: Person) =>
  client.failedWrites.state.map((
    { input },
  ) => [input.kind, "value" in input ? input.value : undefined]);

/** Ends Bob's tab once it has stored its writes, and lets another deliver them. */
async function restart(
  world: Awaited<ReturnType<typeof laptop>>,
  meanwhile?: () => Promise<unknown>,
) {
  await world.bob.client.persisted();
  await world.kill(world.bob);
  await meanwhile?.();
  const next = await world.openTab();
  await world.clock.advance(1_000);
  assertEquals(world.outbox(), []);
  return next;
}

const Doc = z.object({
  title: z.string().default(""),
  tags: z.array(z.string()).default(["new"]),
  likes: z.number().int().default(10),
  draft: z.string().optional(),
  seats: z.number().max(3).default(0),
  few: z.array(z.string()).max(1).default([]),
});
const Versioned = versioned({
  version: 2,
  schema: Doc,
  migrate: { 2: (old) => old as z.output<typeof Doc> },
});

for (
  const [name, schema, version] of [["plain", Doc, {}], ["versioned", Versioned, {
    $schemaVersion: 2,
  }]] as const
) {
  for (const stored of [undefined, {}, { tags: ["a"], likes: 1, draft: "x" }]) {
    Deno.test(`writes that waited for their document land after a restart (${name}, ${JSON.stringify(stored)})`, async () => {
      await using world = await laptop();
      const { alice, bob, space } = world;
      if (stored) await alice.client.cell(space, "doc").set({ ...stored, ...version });
      await bob.link.unplug();
      const doc = bob.client.cell<z.output<typeof Doc>>(space, "doc", { schema });
      doc.key("title").set("mine");
      doc.key("tags").push("b");
      doc.key("likes").increment(2);
      doc.key("draft").delete();
      const next = await restart(world);
      const [tags, likes] = [[...stored?.tags ?? ["new"], "b"], (stored?.likes ?? 10) + 2];
      assertEquals([await world.stored("doc"), inputs(next)], [{
        title: "mine",
        tags,
        likes,
        ...version,
      }, []]);
    });
  }
}

Deno.test("a waiting write that only its schema or its function could decide is kept as failed", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  const stored = { seats: 3, few: ["a"], tags: "no list" };
  await alice.client.cell(space, "doc").set(stored);
  await bob.link.unplug();
  const doc = bob.client.cell(space, "doc", { schema: Doc });
  doc.key("seats").increment(1);
  doc.key("few").push("too many");
  doc.key("tags").push("misfit");
  doc.key("title").set(5 as never);
  bob.client.cell(space, "doc", { schema: Versioned }).key("title").set("needs a migration");
  doc.update((value) => value!);
  bob.client.transact(space, (tx) => tx.cell("doc").get());
  assertEquals(inputs(await restart(world)), [
    ["increment", 1],
    ["push", "too many"],
    ["push", "misfit"],
    ["set", 5],
    ["set", "needs a migration"],
    ["update", undefined],
    ["transact", undefined],
  ]);
  assertEquals(await world.stored("doc"), stored);
});

Deno.test("failed adds, versioned writes and updates have their text", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  const Note = z.object({ text: z.string() });
  const schema = versioned({
    version: 2,
    schema: Note,
    migrate: { 2: (old) => old as z.output<typeof Note> },
  });
  const doc = bob.client.cell(space, "doc", { schema });
  await doc.set({ text: "" });
  await bob.link.unplug();
  bob.client.collection(space, "notes", { schema }).add({ text: "added" });
  doc.key("text").set("set");
  doc.update((note) => ({ text: `${note!.text} and updated` }));
  const next = await restart(world, () => alice.client.revokeSpaceAccess(space, bob.did));
  assertEquals(inputs(next), [["set", { text: "added" }], ["set", "set"], [
    "set",
    "set and updated",
  ]]);
});

const Board = pattern(
  { name: "board", state: z.object({ text: z.string().default("") }) },
  (state) => {
    const notes = collection("notes", { schema: z.object({ text: z.string() }) });
    const write = handler((text: string) => state.key("text").set(text));
    const add = handler((text: string) => notes.add({ text }));
    const ui = (
      <input
        onChange={({ value }) => (write("first"), add(`${value}`))}
        onBlur={({ value }) => notes.cell("unloaded").get() ?? write(`${value}`)}
      />
    );
    return { write, add, ui };
  },
);

for (const isServed of [false, true]) {
  Deno.test(`a failed listener has what was typed (served: ${isServed})`, async () => {
    await using world = await laptop([Board], isServed);
    const { alice, bob, space } = world;
    const { link } = await bob.client.createPiece(space, Board);
    const core = coreOf(bob.client);
    const log: RenderOperation[] = [];
    const { id } = core.mount({ kind: "render", target: link }, {
      apply: (batch) => log.push(...batch),
      clear() {},
    });
    await world.idle();
    await bob.link.unplug();
    for (const type of ["change", "blur"]) {
      const [, , , listener] = log.findLast((op) => op[0] === "listen" && op[2] === type)!;
      const event = { type, value: `typed before ${type}`, fields: {}, lists: {} };
      core.bridge.send([
        "event",
        core.pending.add({ resolve() {}, reject() {} }),
        id,
        listener as number,
        event,
      ]);
    }
    const next = await restart(world, () => alice.client.revokeSpaceAccess(space, bob.did));
    assertEquals(
      inputs(next).map((input) => JSON.stringify(input).match(/typed before \w+/)?.[0]),
      [
        "typed before change",
        "typed before blur",
      ],
    );
  });
}
