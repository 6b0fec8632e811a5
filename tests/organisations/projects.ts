import * as z from "zod";
import type { DID, Link, RuntimeClient } from "../../mod.ts";
import { follow, pattern } from "../../runner/builder/mod.ts";
import { probePattern } from "../support/probe.ts";
import { World } from "../support/world.ts";

export const Child = pattern(
  { name: "child", state: z.object({ n: z.number().default(5) }) },
  (state) => ({ n: state.key("n") }),
);

/** In a handler, a target in any space. */
export const at = (space: DID) =>
  follow({ $link: { space, id: "root", path: [] } } as unknown as Link, () => true);

/** Where the patterns run, and whether the clients' workers have them. */
export type Mode = "unserved" | "served" | "served to bare clients";

/**
 * Admin owns an organisation. Dana may write in it, and is in `backend`, which is in `eng`, which may
 * write `project`. The project has a probe at its root.
 */
export async function projects(mode: Mode, code: Parameters<typeof probePattern>[0]) {
  const world = new World();
  const Probe = probePattern(code);
  if (mode !== "served to bare clients") world.patterns = [Probe, Child];
  if (mode !== "unserved") world.serve([Probe, Child]);
  const [admin, dana] = [await world.join("admin"), await world.join("dana")];
  const org = await admin.client.createSpace({ grants: { [dana.did]: "WRITE" } });
  const inOrg = (grants = {}) => admin.client.createSpace({ parent: org, grants });
  const backend = await inOrg({ [dana.did]: "READ" });
  const eng = await inOrg({ [`group:${backend}`]: "READ" });
  const project = await inOrg({ [`group:${eng}`]: "WRITE" });
  await admin.client.createPiece(project, "probe", { id: "root" });
  const probeOf = ({ client }: { client: RuntimeClient }) => client.piece<typeof Probe>(project);
  const [admins, danas] = [probeOf(admin), probeOf(dana)];
  return Object.assign(world, { admin, dana, org, backend, eng, project, inOrg, admins, danas });
}
