import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, type DID, PatternError } from "../../mod.ts";
import { follow, grantSpaceAccess } from "../../runner/builder/mod.ts";
import { didOf } from "../support/keys.ts";
import { shown, track } from "../support/observe.ts";
import { otherOf, probed, probePattern } from "../support/probe.ts";

const GUEST = didOf("guest");

async function granting(served: boolean) {
  const world = await probed({
    served,
    handle({ state }, spaces: DID[]) {
      for (const space of spaces) {
        grantSpaceAccess(follow({ $link: { space, id: "root" } }, () => true), GUEST, "READ");
      }
      state.key("n").increment();
    },
  });
  const { client } = world.alice;
  const spaces = await Promise.all(
    [1, 2, 3].map(() => client.createSpace({ grants: { [world.bob.did]: "OWNER" } })),
  );
  const granted = () =>
    Promise.all(
      spaces.map(async (space) =>
        GUEST in ((await client.spaceMembers(space).get())?.principals ?? {})
      ),
    );
  return Object.assign(world, { spaces, granted });
}

for (const served of [false, true]) {
  const where = served ? "served" : "in the worker";

  Deno.test(`a handler that grants a deleted space among others changes none, ${where}`, async () => {
    await using world = await granting(served);
    const { alice, spaces, his } = world;
    await alice.client.deleteSpace(spaces[1]);
    const error = await assertRejects(() => his.handlers.run(spaces), AuthorizationError);
    assertEquals([error.outcome, error.changed, await world.granted()], ["rejected", undefined, [
      false,
      false,
      false,
    ]]);
  });

  Deno.test(`a handler whose second grant is refused says that the first stands, ${where}`, async () => {
    await using world = await granting(served);
    const { alice, bob, spaces, his } = world;
    await alice.client.grantSpaceAccess(spaces[1], bob.did, "WRITE");
    const error = await assertRejects(() => his.handlers.run(spaces), AuthorizationError);
    assertEquals([error.outcome, error.changed, await world.granted()], ["partial", [spaces[0]], [
      true,
      false,
      false,
    ]]);
    assertEquals((await his.outputs.state.get({ fresh: true })).n, 0);
  });

  Deno.test(`a handler whose own writes fail after its grants says that those stand, ${where}`, async () => {
    await using world = await granting(served);
    const { alice, bob, space, spaces, his } = world;
    const call = () => his.handlers.run(spaces.slice(0, 1));
    // Bob is lowered just as the grant becomes durable.
    world.faults.onDurable = ({ access }) => {
      if (access?.some(({ grantee }) => grantee === GUEST)) {
        alice.client.grantSpaceAccess(space, bob.did, "READ");
      }
    };
    world.latency = () => 0;
    (served ? world.runtimeThread!.toWorker : bob.link.wire.down).speed = 100;
    const failed = assertRejects(call, AuthorizationError);
    await world.clock.advance(1_000);
    const error = await failed;
    assertEquals([error.outcome, error.changed], ["partial", [spaces[0]]]);
  });

  Deno.test(`a handler that fails after making a space names that space, ${where}`, async () => {
    let made: DID | undefined;
    const Probe = probePattern({});
    await using world = await probed({
      served,
      handle() {
        const { space } = Probe.inSpace("room").create().link.$link;
        if (space.startsWith("did:key:")) throw new Error(made = space);
      },
    });
    const error = await assertRejects(() => world.hers.handlers.run(), PatternError);
    assertEquals([error.outcome, error.changed], ["partial", [made]]);
  });
}

Deno.test("a handler that was loading shows, although an earlier one from another space comes before it", async () => {
  await using world = await probed({
    handle({ state }, entry: string) {
      const target = entry === "first" ? otherOf(state) : state;
      target.key("log").set([...target.key("log").get(), entry]);
    },
  });
  const { client, link, thread } = await world.join("alice");
  const far = world.far.link.$link.space!;
  client.cell(world.space, "root").subscribe(() => {});
  await world.idle();
  await link.unplug();
  const log = client.cell<{ log: string[] }>(far, "root").key("log");
  log.subscribe(() => {});
  // It keeps the first handler waiting, since its next run does not reach the worker.
  track(client.transact(world.space, (tx) => tx.cell("not loaded").get()));
  track(client.piece<typeof world.Probe>(world.space).handlers.run("first"));
  track(client.piece<typeof world.Probe>(far).handlers.run("second"));
  await world.idle();
  thread.toWorker.hold();
  await link.plugIn();
  await world.idle();
  const showing = shown(log);
  await thread.toWorker.release();
  assertEquals(showing, ["first", "second"]);
});
