import { assertEquals } from "@std/assert";
import { startTest } from "../../host/testing/mod.ts";
import { bindText, readText } from "../../host/yjs/mod.ts";

Deno.test("two writers' edits merge, and a backend reads them", async () => {
  await using test = await startTest({ participants: { ann: "OWNER", bob: "WRITE" } });
  const { ann, bob } = test.participants;
  using first = bindText(ann, test.space, "note");
  using second = bindText(bob, test.space, "note");
  const [a, b] = [(await first.get()).doc.getText(), (await second.get()).doc.getText()];
  a.insert(0, "middle");
  await test.settled();
  for (let i = 0; i < 400; i++) {
    a.insert(0, "<");
    b.insert(b.length, ">");
  }
  await test.settled();
  const all = "<".repeat(400) + "middle" + ">".repeat(400);
  assertEquals([a.toString(), b.toString()], [all, all]);
  assertEquals(readText(await ann.cell(test.space, "note").get()), all);
});
