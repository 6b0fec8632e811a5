import { assertEquals } from "@std/assert";
import * as z from "zod";
import { startTest } from "../../host/testing/mod.ts";
import { collection, computed, handler, pattern } from "../../runner/builder/mod.ts";

const Desk = pattern({
  name: "desk",
  state: z.object({}),
  session: z.object({ text: z.string().default("") }),
}, (_, { session }) => {
  const tickets = collection("tickets", { schema: z.object({ title: z.string() }) });
  return {
    titles: computed(() =>
      tickets.query({
        search: { text: session.key("text").get(), fields: ["title"] },
        orderBy: "title",
      })?.items.map(({ value }) => value.title)
    ),
    file: handler((title: string) => tickets.add({ title })),
    type: handler((text: string) => session.key("text").set(text)),
  };
});

for (const served of [false, true]) {
  Deno.test(`a piece with session state opens after an offline restart, with served: ${served}`, async () => {
    await using test = await startTest({ patterns: [Desk], persist: true, served });
    const { user } = test.participants;
    const before = await user.createPiece(test.space, Desk, { id: "root" });
    for (const title of ["Login", "Printer"]) await before.handlers.file(title);
    assertEquals(await before.outputs.titles.get({ fresh: true }), ["Login", "Printer"]);
    await before.handlers.type("pri");
    assertEquals(await before.outputs.titles.get({ fresh: true }), ["Printer"]);
    await user.cutLink();

    const next = await test.restart("user");
    const { outputs, handlers } = next.piece<typeof Desk>(test.space);
    assertEquals(await outputs.titles.get(), ["Login", "Printer"]);
    const typed = handlers.type("pri");
    await new Promise<void>((resolve) =>
      outputs.titles.subscribe((state) => {
        if (state.status === "ready" && state.value?.join() === "Printer") resolve();
      })
    );

    await next.restoreLink();
    await typed;
    assertEquals(await outputs.titles.get({ fresh: true }), ["Printer"]);
  });
}

Deno.test("a session document that this client has written does not show as absent offline", async () => {
  await using test = await startTest({ persist: true });
  await test.participants.user.cell(test.space, "note").set("kept");
  await test.participants.user.cell(test.space, "note").get({ fresh: true });
  const user = await test.restart("user");
  const draft = user.cell<string[]>(test.space, "draft", { scope: "session" });
  await draft.push("a line");
  await user.cutLink();

  draft.subscribe(() => {});
  // The device answers for both in one read.
  assertEquals(await user.cell(test.space, "note").get(), "kept");
  assertEquals(draft.state.status, "loading");
});
