import type { Collection, LiveView, Page } from "../../../mod.ts";
import { medians, print, printRatio } from "../../organisations/report.ts";
import { type Issue, PEOPLE } from "../issues.ts";
import { BY_EQUALITY, PAGE, pageTrial, ROUNDS, timed } from "../pages.ts";
import type { Site } from "../site.ts";

const MINE = { where: { assignee: PEOPLE[3] }, orderBy: { updated: "desc" }, limit: PAGE } as const;

export default async function (site: Site): Promise<void> {
  await pages(site);
  await writes(site);
  await counts(site);
}

async function pages(site: Site): Promise<void> {
  await using member = await site.connect("member");
  const across = member.collection<Issue>({ under: site.org }, "issues");
  const large = member.collection<Issue>(site.large, "issues");
  // They don't take turns, since closing a page across spaces would slow the next page of one space.
  const [one] = await medians(ROUNDS, await pageTrial("One space's page", large, BY_EQUALITY));
  const [all] = await medians(
    90,
    await pageTrial("A page across 500 projects", across, BY_EQUALITY),
  );
  printRatio("to one space's", all / one, 25);

  // The client above has its sessions open after the first round. These have none.
  const firstOfClient = (where: string | { under: string }) => async () => {
    await using client = await site.connect("member");
    await client.synced(site.small);
    const issues = client.collection<Issue>(where as string, "issues");
    return await timed(() => issues.query(MINE).get());
  };
  const [firstOfOne, firstOfAll] = await medians(15, {
    "One space's page, as a client's first": firstOfClient(site.large),
    "A page across 500 projects, as a client's first": firstOfClient({ under: site.org }),
  });
  printRatio("to one space's", firstOfAll / firstOfOne, 25);
}

async function counts(site: Site): Promise<void> {
  await medians(6, {
    "A count across 500 projects, as a client's first": async () => {
      await using client = await site.connect("member");
      const issues = client.collection<Issue>({ under: site.org }, "issues");
      return await timed(() => issues.count({ where: MINE.where }).get());
    },
  });
}

/** Each write moves an item of the page to its top, and is timed until it is acknowledged and shown so. */
async function writes(site: Site): Promise<void> {
  await using wide = await site.connect("member");
  await using narrow = await site.connect("member");
  let latest = Date.now();
  const trial = async (list: LiveView<Page<Issue>>, of: (item: object) => Collection<Issue>) => {
    let top: string | undefined;
    list.subscribe((state) => state.status === "ready" && (top = state.value.items[0].id));
    const { items } = await list.get();
    return (round: number) => {
      const item = items[round % items.length];
      return timed(async () => {
        await of(item).cell(item.id).key("updated").set(++latest);
        if (top !== item.id) throw new Error("The write does not show");
      });
    };
  };
  const issues = narrow.collection<Issue>(site.large, "issues");
  const [one, all] = await medians(600, {
    "A write, with one space's page open": await trial(issues.query(MINE), () => issues),
    "A write, with the page across 500 projects open": await trial(
      wide.collection<Issue>({ under: site.org }, "issues").query(MINE),
      (item) => wide.collection<Issue>((item as { space: string }).space, "issues"),
    ),
  });
  print("  to one space's", all / one, "×");
}
