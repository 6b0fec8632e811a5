import type { DID, LiveView } from "../../../mod.ts";
import { medians, print, printRatio, type Trial } from "../../organisations/report.ts";
import { idOf, type Issue, LABELS, PEOPLE, STATUSES } from "../issues.ts";
import { ROUNDS, timed } from "../pages.ts";
import { type Site, SIZES } from "../site.ts";
import { VOCABULARY } from "../text.ts";

const SIDEBAR: Record<string, object> = {
  "by equality": { where: { status: "open" } },
  "by a label": { where: { labels: { contains: LABELS[0] } } },
  "for each status": { by: "status" },
  "for each label": { by: "labels" },
  "by search": { search: { text: VOCABULARY[20], fields: ["title", "body"] } },
};

/** Times each count for a first client, and for later ones. Nobody has it open in between. */
async function firstCounts(site: Site): Promise<void> {
  const count = async (query: object) => {
    await using client = await site.connect("member");
    return await timed(() => client.collection(site.large, "issues").count(query).get());
  };
  for (const [title, query] of Object.entries(SIDEBAR)) {
    print(`A count ${title}, of 200,000, the first time`, await count(query));
    await medians(6, { [`A count ${title}, for the next client`]: () => count(query) });
  }
  // These differ from the counts above only in a value, so their indexes are there.
  print("A new count by equality, with its index", await count({ where: { status: "done" } }));
}

/** Resolves when a count next changes. */
function nextChange(count: LiveView<unknown>): Promise<void> {
  const before = count.state;
  return new Promise((resolve) => {
    const stop = count.subscribe((state) => state !== before && (stop(), resolve()));
  });
}

export default async function (site: Site): Promise<void> {
  await firstCounts(site);
  await using owner = await site.connect("owner");
  await using member = await site.connect("member");

  /** Opens the sidebar's counts and one for each person. The trial changes a status, until that shows. */
  async function writeTrial(space: DID): Promise<Trial> {
    const [hers, his] = [owner, member].map((client) => client.collection<Issue>(space, "issues"));
    const own = PEOPLE.map((assignee) => ({ where: { assignee, status: { ne: "done" } } }));
    const counts = [...Object.values(SIDEBAR), ...own].map((query) => his.count(query));
    for (const count of counts) count.subscribe(() => {});
    await Promise.all(counts.map((count) => count.get()));
    const byStatus = his.count({ by: "status" });
    return async (round) => {
      const status = hers.cell(idOf(round * 5 % SIZES.small)).key("status");
      const next = STATUSES[(STATUSES.indexOf((await status.get())!) + 1) % STATUSES.length];
      return await timed(() => Promise.all([nextChange(byStatus), status.set(next)]));
    };
  }

  const [small, large] = await medians(ROUNDS, {
    "A write until another client's count shows it, of 2,000": await writeTrial(site.small),
    "A write until another client's count shows it, of 200,000": await writeTrial(site.large),
  });
  printRatio("With 205 counts open, 200,000 against 2,000", large / small, 1.25);
}
