import { AuthorizationError, PatternError, ValidationError } from "@postern/runtime";
import { startTest } from "@postern/runtime/testing";
import { assertEquals, assertRejects } from "@std/assert";
import { Poll } from "./poll.tsx";

async function openPoll() {
  const test = await startTest({
    patterns: [Poll],
    served: true,
    participants: { alice: "OWNER", bob: "WRITE", carol: "READ" },
  });
  const { alice, bob, carol } = test.participants;
  const hers = await alice.createPiece(test.space, Poll, {
    state: { question: "Lunch?", options: [{ text: "Soup" }, { text: "Pizza" }] },
  });
  const [his, carols] = [bob, carol].map((client) => client.piece<typeof Poll>(hers.link));
  return {
    ...test,
    bob,
    hers,
    his,
    carols,
    tally: () => carols.outputs.tally.get({ fresh: true }),
  };
}

Deno.test("each writer votes once, and sees only their own choice", async () => {
  await using poll = await openPoll();
  const { hers, his, carols } = poll;
  await Promise.all([hers.handlers.vote(0), his.handlers.vote(1)]);
  await assertRejects(() => his.handlers.vote(0), PatternError, "voted already");
  await assertRejects(() => carols.handlers.vote(0), AuthorizationError);
  assertEquals(await poll.tally(), [1, 1]);
  const choices = await Promise.all([hers, his, carols].map(({ outputs }) => outputs.choice.get()));
  assertEquals(choices, [0, 1, undefined]);
});

Deno.test("a vote for no option does not use up the ballot", async () => {
  await using poll = await openPoll();
  for (const index of [2, -1]) {
    await assertRejects(() => poll.his.handlers.vote(index), PatternError, "No such");
  }
  for (const index of [0.5, "length", null]) {
    await assertRejects(() => poll.his.handlers.vote(index as number), ValidationError, "input");
  }
  await poll.his.handlers.vote(1);
  assertEquals(await poll.tally(), [0, 1]);
});

Deno.test("an offline vote shows at once, and is taken back if an owner has closed the poll", async () => {
  await using poll = await openPoll();
  const { bob, hers, his } = poll;
  await assertRejects(() => his.handlers.close(), AuthorizationError, "needs OWNER");
  his.outputs.tally.subscribe(() => {});
  await his.outputs.tally.get();
  await bob.cutLink();
  const refused = assertRejects(() => his.handlers.vote(1), PatternError, "closed");
  assertEquals(await his.outputs.tally.get(), [0, 1]);
  await hers.handlers.close();
  await Promise.all([bob.restoreLink(), refused]);
  assertEquals(await his.outputs.tally.get(), [0, 0]);
});
