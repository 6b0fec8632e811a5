// The work that grows with a tree.
import { assertEquals } from "@std/assert";
import type { DID, RuntimeClient } from "../../mod.ts";
import type { ServerProcess } from "../peers/server_process.ts";
import { time } from "../peers/workloads/measure.ts";
import { Audience } from "../support/audience.ts";
import { NESTING } from "../support/company.ts";
import { Latch } from "../support/latch.ts";
import { medians, print } from "./report.ts";
import { filledSpaces, type Scene } from "./targets.ts";

export async function crowdedGroup({ admin, member, org, teams }: Scene): Promise<void> {
  const [outer, inner] = [teams[NESTING - 1], `group:${teams[NESTING - 2]}`];
  const grants = { [`group:${outer}`]: "READ" } as const;
  const projects = await filledSpaces(admin, 1_000, { parent: org, grants });
  using audience = await Audience.open([member], projects);
  await medians(9, {
    async "Removing a group that 1,000 open spaces depend on, until all know"() {
      const taken = await time(() => audience.loses(() => admin.revokeSpaceAccess(outer, inner)));
      await audience.regains(() => admin.grantSpaceAccess(outer, inner, "READ"));
      return taken;
    },
  });
}

export async function liveList({ admin, org }: Scene): Promise<void> {
  const listed = new Latch();
  let length = (await admin.spaces().get()).length;
  const stop = admin.spaces().subscribe((state) => {
    if (state.status !== "ready" || state.value.length === length) return;
    length = state.value.length;
    listed.count();
  });
  await medians(90, {
    "Making a project, until the admin's live `spaces()` has it": () =>
      time(() => Promise.all([listed.expect(1), admin.createSpace({ parent: org })])),
  });
  stop();
}

/** Each first use has a new server process, to which its client has already signed in. */
export async function firstUses(
  server: ServerProcess,
  { project, member, connect }: {
    project: DID;
    member: DID;
    connect(who: "admin" | "member"): Promise<RuntimeClient>;
  },
): Promise<void> {
  const heap = async () => (await server.order<Deno.MemoryUsage>("memory")).heapUsed / 1e6;
  const first = async (
    title: string,
    who: "admin" | "member",
    use: (client: RuntimeClient) => Promise<unknown>,
  ) => {
    await server.respawn();
    await using client = await connect(who);
    await client.cell(client.principal, "doc").get();
    const before = await heap();
    print(`In a new server, ${title}`, await time(() => use(client)));
    print("  The heap that the server then holds for it", await heap() - before, "MB");
  };
  await first("the first open", "member", (client) => client.cell(project, "doc").get());
  await first("the first `explainAccess`", "admin", async (client) => {
    assertEquals((await client.explainAccess(project, member)).entries.length, NESTING + 1);
  });
  await first("a member's first `spaces()`", "member", (client) => client.spaces().get());
  await first("the admin's first `spaces()`", "admin", (client) => client.spaces().get());
}
