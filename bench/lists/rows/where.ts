import { medians } from "../../organisations/report.ts";
import { type Issue, LABELS } from "../issues.ts";
import { BY_EQUALITY, pageTrial, ROUNDS } from "../pages.ts";
import type { Site } from "../site.ts";

export default async function (site: Site): Promise<void> {
  await using member = await site.connect("member");
  const issues = member.collection<Issue>(site.large, "issues");
  const labelled = (contains: string) => ({ where: { labels: { contains } } });
  await medians(ROUNDS, {
    ...await pageTrial("A page by equality", issues, BY_EQUALITY),
    ...await pageTrial("A page by the commonest label", issues, labelled(LABELS[0])),
    ...await pageTrial("A page by the rarest label", issues, labelled(LABELS.at(-1)!)),
    ...await pageTrial("A page by a nested field", issues, { where: { "$.author.team": 3 } }),
    ...await pageTrial("A page by ne", issues, { where: { status: { ne: "done" } } }),
    ...await pageTrial("A page by notIn, which excludes most", issues, {
      where: { status: { notIn: ["done", "open", "started"] } },
    }),
  });
}
