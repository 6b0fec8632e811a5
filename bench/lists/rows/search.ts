import type { Query } from "../../../mod.ts";
import { medians, printRatio } from "../../organisations/report.ts";
import { openFts5, SEARCHES } from "../fts5.ts";
import type { Issue } from "../issues.ts";
import { BY_EQUALITY, pageTrial, ROUNDS } from "../pages.ts";
import type { Site } from "../site.ts";
import { UNSPACED } from "../text.ts";

export default async function (site: Site): Promise<void> {
  await using member = await site.connect("member");
  using fts5 = await openFts5();
  const issues = member.collection<Issue>(site.large, "issues");
  const equality = await pageTrial("A page by equality", issues, BY_EQUALITY);
  const compare = async (kind: string, text: string, where?: Query<Issue>["where"]) => {
    const query = { where, search: { text, fields: ["title", "body"] } } as const;
    const trials = { ...equality, ...await pageTrial(`A search for ${kind}`, issues, query) };
    const [byEquality, bySearch] = await medians(ROUNDS, trials);
    printRatio("against equality", bySearch / byEquality, 2);
    return bySearch;
  };
  for (const [kind, text] of Object.entries(SEARCHES)) {
    const bySearch = await compare(kind, text);
    const [byFts5] = await medians(15, { "FTS5, the latest 50": fts5.trial(text, "updated") });
    printRatio("against FTS5", bySearch / byFts5, 2);
  }
  await compare("one letter", "t");
  await compare("two Chinese words", UNSPACED[20] + UNSPACED[30]);
  await compare("a word, in issues that are not done", "error", { status: { ne: "done" } });
  await compare("a word, with a status and a person", "error", {
    status: "open",
    ...BY_EQUALITY.where,
  });
}
