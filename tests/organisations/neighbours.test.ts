import { assert, assertEquals } from "@std/assert";
import { stub } from "@std/testing/mock";
import { AccessGraph } from "../../protocol/access/access_graph.ts";
import { type Company, company } from "./company.ts";

const TEAMS = 100;

function makeTeams(world: Company) {
  return Promise.all(Array.from({ length: TEAMS }, () => world.inOrg()));
}

/** The most spaces that the server visits for one write to its store, during `work`. */
async function mostVisits({ faults }: Company, work: () => Promise<unknown>): Promise<number> {
  let [visits, most] = [0, 0];
  const { dependentsOf } = AccessGraph.prototype;
  using _counting = stub(
    AccessGraph.prototype,
    "dependentsOf",
    function (this: AccessGraph, ...args: Parameters<typeof dependentsOf>) {
      const found = dependentsOf.apply(this, args);
      visits += found.size;
      return found;
    },
  );
  faults.onDurable = () => [visits, most] = [0, Math.max(most, visits)];
  await work();
  return most;
}

Deno.test("changes that concern a whole tree share a batch only as far as its size allows", async () => {
  await using world = await company();
  await makeTeams(world);
  const grant = (_: unknown, i: number) =>
    world.admin.client.grantSpaceAccess(world.org, "*", i % 2 ? "READ" : "WRITE");
  const visits = await mostVisits(world, () => Promise.all(Array.from({ length: 500 }, grant)));
  assert(visits > TEAMS && visits < 20_000, `${visits}`);
});

Deno.test("group entries that end together walk their tree once", async () => {
  await using world = await company();
  const { admin: { client }, dana, org, eng, clock } = world;
  const [teams, until] = [await makeTeams(world), clock.now() + 1_000];
  await Promise.all(
    teams.slice(0, 20).flatMap((team) => [
      client.grantSpaceAccess(org, `group:${team}`, "READ"),
      client.grantSpaceAccess(team, `group:${eng}`, "READ", { until }),
    ]),
  );
  const note = dana.client.cell(teams[19], "note");
  note.subscribe(() => {});
  await world.idle();
  const visits = await mostVisits(world, () => clock.advance(1_001));
  assertEquals(note.state.status, "denied");
  assert(visits > TEAMS && visits < 2 * TEAMS, `${visits}`);
});
