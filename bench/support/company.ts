import type { DID, Level, RuntimeClient } from "../../mod.ts";

export interface CompanySize {
  readonly members: number;
  readonly groups: number;
  readonly projects: number;
}

export const FULL_SIZE: CompanySize = { members: 10_000, groups: 200, projects: 5_000 };

/** Teams come in chains of so many, each a group on the list of the next. */
export const NESTING = 4;

export interface Company {
  /** The root, which names every member. */
  readonly org: DID;
  readonly teams: readonly DID[];
  /** The teams take turns to have WRITE in them. */
  readonly projects: readonly DID[];
}

/** A member who never connects. Their DID is as long as a `did:key`. */
export const person = (i: number): DID => `did:example:${`${i}`.padStart(44, "0")}`;

/** Makes `count` spaces, a few hundred at a time. */
export async function makeSpaces(count: number, make: (i: number) => Promise<DID>): Promise<DID[]> {
  const spaces: DID[] = [];
  let next = 0;
  await Promise.all(Array.from({ length: 500 }, async () => {
    for (let i; (i = next++) < count;) spaces[i] = await make(i);
  }));
  return spaces;
}

/** Each member is in one team. `staff` are more members, in the first team and so in its whole chain. */
export async function makeCompany(
  admin: RuntimeClient,
  { members, groups, projects }: CompanySize,
  staff: readonly DID[],
): Promise<Company> {
  const readers = (grantees: readonly string[]): Record<string, Level> =>
    Object.fromEntries(grantees.map((grantee) => [grantee, "READ"]));
  const everyone = Array.from({ length: members }, (_, i) => person(i));
  const org = await admin.createSpace({ grants: readers([...everyone, ...staff]) });
  // An open session keeps the tree in the server's cache, however small that is.
  await admin.synced(org);
  const teams: DID[] = [];
  const share = members / groups;
  for (let i = 0; i < groups; i++) {
    const inner = i === 0 ? staff : i % NESTING > 0 ? [`group:${teams[i - 1]}`] : [];
    const grants = readers([...everyone.slice(i * share, (i + 1) * share), ...inner]);
    teams.push(await admin.createSpace({ parent: org, grants }));
  }
  const makeProject = (i: number) =>
    admin.createSpace({ parent: org, grants: { [`group:${teams[i % groups]}`]: "WRITE" } });
  return { org, teams, projects: await makeSpaces(projects, makeProject) };
}
