import { assertEquals, assertRejects } from "@std/assert";
import { startTest } from "../../host/testing/mod.ts";
import { ValidationError } from "../../mod.ts";

for (const persist of [true, false]) {
  Deno.test(`a restarted participant ${persist ? "keeps" : "loses"} its unsent writes, with persist: ${persist}`, async () => {
    await using test = await startTest({ participants: { ann: "OWNER", bob: "WRITE" }, persist });
    const { ann, bob } = test.participants;
    await ann.cell(test.space, "count").set(1);
    await bob.cutLink();
    bob.cell<number>(test.space, "count").increment();
    const next = await test.restart("bob");
    assertEquals([next === test.participants.bob, bob.connection.state.status], [true, "closed"]);
    await ann.synced();
    assertEquals(await ann.cell(test.space, "count").get({ fresh: true }), 1);

    await next.restoreLink();
    await test.settled();
    assertEquals(await ann.cell(test.space, "count").get(), persist ? 2 : 1);
    await assertRejects(() => test.restart("eve" as "bob"), ValidationError, "no participant");
  });
}
