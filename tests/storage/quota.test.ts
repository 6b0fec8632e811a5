import { assertEquals, assertRejects } from "@std/assert";
import { LimitError } from "../../mod.ts";
import { didOf } from "../support/keys.ts";
import { type Person, World } from "../support/world.ts";

const limits = { spaceBytes: 10_000 };
const text = (length: number) => "x".repeat(length);
const assertFull = async (write: Promise<unknown>) =>
  assertEquals((await assertRejects(() => write, LimitError)).code, "spaceBytes");

/** Writes a personal document that takes all the room there is. */
async function fillUp({ client }: Person, space: string, scope: "user" | "session" = "user") {
  const cell = client.cell<string[]>(space, "hoard", { scope });
  await cell.set([]);
  for (let length = 8_192; length >= 1; length /= 2) await cell.push(text(length)).catch(() => {});
  return cell;
}

for (const scope of ["user", "session"] as const) {
  Deno.test(`a former writer's ${scope} documents are kept, and do not count`, async () => {
    await using world = await World.shared("WRITE", { limits });
    const { alice: { client }, bob, space } = world;
    const hoard = await fillUp(bob, space, scope);
    const kept = await hoard.get();
    await assertFull(client.cell(space, "a").set(text(3_000)));
    // In one batch.
    await Promise.all([
      client.grantSpaceAccess(space, bob.did, "READ"),
      client.cell(space, "a").set(text(3_000)),
    ]);
    await client.revokeSpaceAccess(space, bob.did);
    await world.restart();
    const { token } = await client.createInvite(space);
    await (await world.join("carol")).client.acceptInvite(token);
    await client.cell(space, "b", { scope: "user" }).set(text(3_000));
    await assertFull(client.cell(space, "c").set(text(4_000)));

    await client.grantSpaceAccess(space, bob.did, "WRITE");
    await world.idle();
    assertEquals(await hoard.get(), kept);
    await assertFull(client.cell(space, "c").set("small"));
    await hoard.delete();
    await client.cell(space, "c").set("small");
  });
}

Deno.test("one former writer after another can't store without bound, or keep others from sharing", async () => {
  await using world = await World.shared("none", { limits });
  const { alice: { client }, space } = world;
  for (const name of ["a", "b", "c"]) {
    await client.grantSpaceAccess(space, didOf(name), "WRITE");
    await fillUp(await world.join(name), space);
    await client.revokeSpaceAccess(space, didOf(name));
  }
  await assertFull(client.cell(space, "mine", { scope: "user" }).set("small"));
  await client.cell(space, "ours").set(text(9_000));
});

Deno.test("in a full space access can be taken away in every way, and not given", async () => {
  await using world = await World.shared("OWNER", { limits });
  const { alice, bob, space, clock } = world;
  const { client } = alice;
  await client.grantSpaceAccess(space, "*", "WRITE");
  const { id } = await client.createInvite(space);
  await fillUp(alice, space);
  const until = clock.now() + 60_000;
  await client.grantSpaceAccess(space, bob.did, "WRITE");
  await client.grantSpaceAccess(space, bob.did, "WRITE", { until });
  await client.grantSpaceAccess(space, didOf("carol"), "READ");
  await client.grantSpaceAccess(space, "*", "READ", { until });
  await client.revokeSpaceAccess(space, didOf("dave"));
  await client.withdrawInvite(space, id);
  await assertFull(client.grantSpaceAccess(space, didOf("erin"), "WRITE", { until }));
  await assertFull(client.grantSpaceAccess(space, didOf("erin"), "READ"));
  await assertFull(client.createInvite(space));
});
