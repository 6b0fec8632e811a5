import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, type DID, ValidationError } from "../../mod.ts";
import { firstList } from "../../protocol/access/access_list.ts";
import { signRecord } from "../../protocol/pieces/space_record.ts";
import { spaceOf } from "../../runner/builder/mod.ts";
import { signerOf } from "../support/keys.ts";
import { record, shown } from "../support/observe.ts";
import { Child, projects } from "./projects.ts";

const make = (_: unknown, options: object) => spaceOf(Child.inSpace("new", options).create());

for (const mode of ["unserved", "served"] as const) {
  Deno.test(`${mode}, one handler makes a team and a project for it`, async () => {
    await using world = await projects(mode, {
      handle({ state }) {
        const team = Child.inSpace("team", { parent: state }).create();
        const grants = { [`group:${spaceOf(team)}`]: "READ" } as const;
        const board = Child.inSpace("board", { parent: team, grants }).create({ n: 1 });
        return [spaceOf(team), spaceOf(board)];
      },
    });
    const { admin, dana, danas } = world;
    const [team, board] = await danas.handlers.run() as DID[];
    assertEquals(await admin.client.spaceMembers(board).get(), {
      principals: { [dana.did]: "OWNER" },
      groups: { [team]: "READ" },
      parent: team,
    });
    assertEquals((await admin.client.spaceMembers(team).get())!.parent, world.project);
    assertEquals(await world.admins.handlers.run(), [team, board]);
    assertEquals(await admin.client.piece(board).outputs.n.get(), 1);
  });

  Deno.test(`${mode}, a race to name a child leaves only the winner's`, async () => {
    await using world = await projects(mode, {
      handle: ({ state }) => make(0, { parent: state, grants: { "*": "WRITE" } }),
    });
    const { admin, admins, danas, project } = world;
    const [first, second] = await Promise.all([admins.handlers.run(), danas.handlers.run()]);
    const spaces = await admin.client.spaces().get({ fresh: true });
    const children = spaces.filter(({ parent }) => parent === project).map(({ space }) => space);
    assertEquals([children, second], [[first], first]);
  });

  Deno.test(`${mode}, a parent or a group that the sender can't use fails, and leaves no space`, async () => {
    await using world = await projects(mode, { handle: make });
    const { admin: { client }, danas, org, eng } = world;
    const [deleted, foreign] = [await world.inOrg(), await client.createSpace()];
    await client.deleteSpace(deleted);
    const before = await client.spaces().get();
    const failures = [];
    for (
      const options of [
        { parent: eng },
        { parent: foreign },
        { parent: org, grants: { [`group:${foreign}`]: "READ" } },
        { parent: org, grants: { [`group:${deleted}`]: "READ" } },
        { parent: "the org" },
      ]
    ) {
      const { code, outcome } = await danas.handlers.run(options).catch((error) => error);
      failures.push(`${code} ${outcome}`);
    }
    const codes = ["level", "denied", "group", "group", "did"];
    assertEquals(failures, codes.map((code) => `${code} rejected`));
    assertEquals(await client.spaces().get(), before);
    await danas.handlers.run({ parent: org });
    assertEquals((await client.spaces().get()).length, before.length + 1);
  });

  Deno.test(`${mode}, a computation that was refused a child gets it after a grant in the parent`, async () => {
    await using world = await projects(mode, {
      compute: () => Child.inSpace("new", { parent }).create().key("n").get(),
    });
    const { value } = world.danas.outputs;
    const parent: DID = await world.inOrg();
    record(value);
    await world.idle();
    assertEquals(shown(value), "failed");
    await world.admin.client.grantSpaceAccess(parent, `group:${world.eng}`, "WRITE");
    await world.idle();
    assertEquals(shown(value), 5);
  });
}

Deno.test("a parent that is not known does not make a root", async () => {
  await using world = await projects("unserved", { handle: () => make(0, { parent: undefined }) });
  await assertRejects(() => world.danas.handlers.run(), ValidationError, "leave the option out");
  assertEquals(world.dana.link.count("space.create"), 0);
});

Deno.test("a well-signed record fails unless its space has the parent that the code names", async () => {
  await using world = await projects("unserved", { handle: make });
  const { admin, dana, admins, org, project } = world;
  const plant = async (parent: DID | undefined) => {
    const key = signerOf(`under ${parent}`);
    const record = await signRecord(key, { caller: project, name: "new" }, parent);
    await dana.storage.createSpace(firstList(dana.did, { [admin.did]: "WRITE" }, parent), key);
    await dana.client.cell(project, "space:new").set(record);
    await world.idle();
    return record.space;
  };
  const run = () => admins.handlers.run({ parent: project });
  for (const parent of [undefined, await dana.client.createSpace(), org]) {
    await plant(parent);
    assertEquals((await assertRejects(run, AuthorizationError, "is not a child of")).code, "link");
  }
  assertEquals(await plant(project), await run());

  await dana.client.cell(project, "space:new").key("space").set(await world.inOrg());
  await world.idle();
  await assertRejects(run, AuthorizationError, "Nothing shows");
});
