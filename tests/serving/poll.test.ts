import { assertEquals } from "@std/assert";
import { Poll } from "../../examples/poll/poll.tsx";
import { didOf } from "../support/keys.ts";
import { open, RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

async function pollWithRawVoter() {
  const world = new World();
  world.serve([Poll]);
  const { client } = await world.join("alice");
  const space = await client.createSpace({ grants: { [didOf("bob")]: "WRITE" } });
  const poll = await client.createPiece<typeof Poll>(space, "poll", {
    id: "root",
    state: { question: "Lunch?", options: [{ text: "Soup" }, { text: "Pizza" }] },
  });
  const raw = await RawClient.inSpace(world, "bob", space);
  const tally = () => poll.outputs.tally.get({ fresh: true });
  return Object.assign(world, { space, raw, tally });
}

const VOTE = ["root", { handler: "vote", event: 1 }];
const event = (from: RawClient, ...calls: unknown[]) =>
  from.commit("", null, { writes: [], event: { seed: "s", calls } });
const verdicts = (from: RawClient) =>
  from.link.received.filter(({ type }) => type.startsWith("commit/"))
    .map(({ error }) => error?.name ?? "applied");

Deno.test("a raw client can't vote twice: in one event, in two, by a replay or from two sessions", async () => {
  await using world = await pollWithRawVoter();
  const { raw } = world;
  const other = await RawClient.as(world, "bob");
  await other.send(open("bob", world.space, { id: "other" }));
  await raw.send(event(raw, VOTE, VOTE));
  assertEquals([verdicts(raw), await world.tally()], [["PatternError"], [0, 0]]);

  // The runtime hears of all three together, so both sessions' runs find the ballot unused.
  world.runtimeThread!.toWorker.hold();
  const first = event(raw, VOTE);
  await raw.send(first, event(raw, VOTE));
  await other.send(event(other, VOTE));
  await world.runtimeThread!.toWorker.release();
  const all = [...verdicts(raw), ...verdicts(other)];
  assertEquals(all.sort(), ["PatternError", "PatternError", "PatternError", "applied"]);
  await raw.send(first);
  assertEquals(await world.tally(), [0, 1]);
});

Deno.test("a raw client can't write the tally, clear its ballot, or make the poll anew", async () => {
  await using world = await pollWithRawVoter();
  const { raw } = world;
  const stuffed = { question: "?", options: [{ text: "a" }, { text: "b", votes: 99 }] };
  await raw.send(event(raw, VOTE));
  for (const name of [":root", "user:root", ":pieces"]) await raw.send(raw.commit(name, stuffed));
  assertEquals(verdicts(raw), ["applied", ...Array(3).fill("AuthorizationError")]);
  await raw.send(event(raw, ["root", { pattern: "poll", state: stuffed }]));
  // Writes that ride along with an event.
  const { writes } = raw.commit(":root", stuffed);
  await raw.send({ ...event(raw, VOTE), n: 6, writes });
  assertEquals(await world.tally(), [0, 1]);
});
