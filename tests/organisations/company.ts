import type { ServeOptions } from "../../host/server/options.ts";
import { principalOf } from "../../mod.ts";
import { World } from "../support/world.ts";

/** Admin owns an organisation. Dana is in it and in `eng`, which may write `project`. Gus is in nothing. */
export async function company(options?: ServeOptions) {
  const world = new World(options);
  const [admin, dana, gus] = [
    await world.join("admin"),
    await world.join("dana"),
    await world.join("gus"),
  ];
  const org = await admin.client.createSpace({ grants: { [dana.did]: "WRITE" } });
  const inOrg = (grants = {}, parent = org) => admin.client.createSpace({ parent, grants });
  const eng = await inOrg({ [dana.did]: "READ" });
  const project = await inOrg({ [`group:${eng}`]: "WRITE" });
  await admin.client.cell(project, "note").set("hello");
  const levelOf = async (principal: string, space = project) =>
    (await admin.client.explainAccess(space, principal)).level;
  return Object.assign(world, { admin, dana, gus, org, eng, project, inOrg, levelOf });
}

export type Company = Awaited<ReturnType<typeof company>>;

/** Grants for so many people who never come. */
export function crowd(size: number): Record<string, "READ"> {
  const people = Array.from({ length: size }, (_, i) => principalOf("https://id.example", `${i}`));
  return Object.fromEntries(people.map((did) => [did, "READ"]));
}
