import type { ServeOptions } from "../../host/server/options.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { startSite } from "./site.ts";

export const at = (space: string, rest = ""): string => `/api/spaces/${space}${rest}`;

/** Admin owns `org`. Dana is in it and in `backend`, which is in `eng`, which may write `project`. */
export async function companySite(options?: ServeOptions) {
  const site = await startSite(options);
  const [admin, dana] = [await site.signIn("admin"), await site.signIn("dana")];
  const create = async (grants: object, parent?: DID): Promise<DID> =>
    (await (await admin.send("POST", "/api/spaces", { grants, parent })).json()).space;
  const org = await create({ [dana.did]: "READ" });
  const backend = await create({ [dana.did]: "READ" }, org);
  const eng = await create({ [`group:${backend}`]: "READ" }, org);
  const project = await create({ [`group:${eng}`]: "WRITE" }, org);
  const danaIn = (space: DID) => at(space, `/access/${dana.did}`);
  return Object.assign(site, { admin, dana, org, backend, eng, project, create, danaIn });
}

export type CompanySite = Awaited<ReturnType<typeof companySite>>;
