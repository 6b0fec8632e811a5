// What a tree and its groups cost, each beside the same work without them.
import { assertEquals } from "@std/assert";
import type { DID, Level, RuntimeClient } from "../../mod.ts";
import { time } from "../peers/workloads/measure.ts";
import { Audience } from "../support/audience.ts";
import { type Company, makeSpaces, NESTING, person } from "../support/company.ts";
import { sampleDocument } from "../support/sample_document.ts";
import { medians, printRatio, type Trial } from "./report.ts";

/** A company, its admin, and one of its staff who has no space open. */
export interface Scene extends Company {
  readonly admin: RuntimeClient;
  readonly member: RuntimeClient;
}

/** Makes spaces that each hold a document. */
export function filledSpaces(
  admin: RuntimeClient,
  count: number,
  options: { parent?: DID; grants: Record<string, Level> },
): Promise<DID[]> {
  return makeSpaces(count, async () => {
    const space = await admin.createSpace(options);
    await admin.cell(space, "doc").set(sampleDocument());
    return space;
  });
}

export async function offboarding({ admin, member, org, teams }: Scene): Promise<void> {
  const { principal } = member;
  const grants = { [`group:${teams[NESTING - 1]}`]: "WRITE" } as const;
  const projects = await filledSpaces(admin, 10, { parent: org, grants });
  const [plain] = await filledSpaces(admin, 1, { grants: { [principal]: "READ" } });
  using inProjects = await Audience.open([member], projects);
  using inPlain = await Audience.open([member], [plain]);
  const revoke = (space: DID, audience: Audience): Trial => async () => {
    const taken = await time(() => audience.loses(() => admin.revokeSpaceAccess(space, principal)));
    await audience.regains(() => admin.grantSpaceAccess(space, principal, "READ"));
    return taken;
  };
  const records = async () => (await admin.accessHistory(org, { principal })).items.length;
  const before = await records();
  await revoke(org, inProjects)(0);
  assertEquals(
    await records(),
    before + 2,
    "Leaving and returning each change one entry in the tree",
  );
  const [whole, one] = await medians(600, {
    "Offboarding with 10 spaces open, until the host knows of all": revoke(org, inProjects),
    "A plain revoke, until the host knows": revoke(plain, inPlain),
  });
  printRatio("Offboarding, which is one commit, against it", whole / one, 3);
}

export async function throughGroups({ admin, member, org, teams }: Scene): Promise<void> {
  const opens = 450;
  const [nested, named] = [`group:${teams[NESTING - 1]}`, member.principal].map((grantee) =>
    filledSpaces(admin, opens, { parent: org, grants: { [grantee]: "WRITE" } })
  );
  const compare = async (what: string, rounds: number, trialIn: (spaces: DID[]) => Trial) => {
    const [far, near] = await medians(rounds, {
      [`${what} through four nested groups`]: trialIn(await nested),
      [`${what} by a named member`]: trialIn(await named),
    });
    printRatio("Through groups, against named", far / near, 1.1);
  };
  await compare(
    "An open",
    opens,
    (spaces) => (round) => time(() => member.cell(spaces[round], "doc").get()),
  );
  await compare("A write", 3_000, ([space]) => {
    const field = member.cell<{ n: number }>(space, "doc").key("n");
    return (round) => time(() => field.set(round + 1));
  });
}

export async function addingGroup({ admin, org, projects: [project] }: Scene): Promise<void> {
  const add = (grantee: string): Trial => async () => {
    const taken = await time(() => admin.grantSpaceAccess(project, grantee, "READ"));
    await admin.clearSpaceAccess(project, grantee);
    return taken;
  };
  const [all, one] = await medians(900, {
    "Adding the group of all members to a project": add(`group:${org}`),
    "Adding one person": add(person(1)),
  });
  printRatio("The group, against one person", all / one, 1.1);
}
