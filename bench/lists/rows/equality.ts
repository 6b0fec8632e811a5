import { medians } from "../../organisations/report.ts";
import type { Issue } from "../issues.ts";
import { BY_EQUALITY, pageTrial, ROUNDS } from "../pages.ts";
import type { Site } from "../site.ts";

export default async function (site: Site): Promise<void> {
  await using member = await site.connect("member");
  const [large, project] = [site.large, site.projects[0]]
    .map((space) => member.collection<Issue>(space, "issues"));
  await medians(ROUNDS, {
    ...await pageTrial("A page by equality, of 200,000", large, BY_EQUALITY),
    ...await pageTrial("A page by equality, of 400", project, { where: { status: "open" } }),
  });
}
