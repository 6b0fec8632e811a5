import { assertEquals, assertMatch, assertRejects } from "@std/assert";
import { DatabaseSync } from "node:sqlite";
import {
  backupStore,
  checkStore,
  confirmRestore,
  restoreStore,
  serve,
} from "../../host/server/mod.ts";
import { CursorExpiredError, Identity, LimitError, RuntimeClient } from "../../mod.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { catchUp } from "../feed/follower.ts";
import { readAll } from "../storage/change_log_suite.ts";
import { tempFolder } from "../support/process.ts";

const NAMES = ["admin", "dana", "erin", "gus", "service"] as const;
type People = Record<typeof NAMES[number], RuntimeClient>;
const identities = await Promise.all(NAMES.map(() => Identity.generate()));
const [ADMIN, DANA, ERIN, GUS, SERVICE] = identities.map(({ did }) => did);

/** A backup of an organisation in whose project Dana and Erin can read, through their team. */
async function backedUp() {
  const folder = tempFolder();
  const [store, backup] = [`${folder.path}/store.db`, `${folder.path}/backup.db`];
  async function running<T>(job: (people: People) => Promise<T>): Promise<T> {
    const options = { serviceDids: [SERVICE], limits: { spacesPerCreator: 4 }, log() {} };
    await using server = await serve({ port: 0, store, ...options });
    await using stack = new AsyncDisposableStack();
    const clients = await Promise.all(
      identities.map(async (
        identity,
        i,
      ) => [NAMES[i], stack.use(await RuntimeClient.connect({ url: server.url, identity }))]),
    );
    return await job(Object.fromEntries(clients));
  }
  const spaces = await running(async ({ admin }) => {
    const org = await admin.createSpace();
    const team = await admin.createSpace({
      parent: org,
      grants: { [DANA]: "READ", [ERIN]: "READ" },
    });
    const project = await admin.createSpace({ parent: org, grants: { [`group:${team}`]: "READ" } });
    await admin.cell(project, "note").set("early");
    await backupStore(store, backup);
    return { org, team, project };
  });
  /** Who can read the backup's note. Each one's list of spaces must agree, and the store be sound. */
  async function readers(): Promise<string[]> {
    assertEquals((await checkStore(store)).problems, []);
    return await running(async (people) => {
      const found = [];
      for (const name of NAMES) {
        const note = await people[name].cell(spaces.project, "note").get().catch(() => {});
        const listed = await people[name].spaces().get().catch(() => []);
        const isListed = listed.some(({ space }) => space === spaces.project);
        if (name !== "service") assertEquals(isListed, note === "early", name);
        if (note === "early") found.push(name);
      }
      return found;
    });
  }
  return { ...folder, ...spaces, store, backup, running, readers };
}

Deno.test("a restore keeps later revokes in an organisation and a group, and creators' counts", async () => {
  using site = await backedUp();
  await site.running(async ({ admin }) => {
    await admin.revokeSpaceAccess(site.org, DANA);
    await admin.revokeSpaceAccess(site.team, ERIN);
    const newer = await admin.createSpace({ parent: site.team, grants: { [GUS]: "READ" } });
    await admin.grantSpaceAccess(site.team, `group:${newer}`, "READ");
  });
  assertEquals((await restoreStore(site.backup, site.store)).lists, "carried");
  assertEquals(await site.readers(), ["admin", "gus", "service"]);
  await site.running(({ admin }) =>
    assertRejects(() => admin.createSpace({ parent: site.org }), LimitError, "spacesPerCreator")
  );
});

Deno.test("without the old lists, a service repeats an offboarding before it confirms", async () => {
  using site = await backedUp();
  Deno.removeSync(site.store);
  assertEquals((await restoreStore(site.backup, site.store)).lists, "unconfirmed");
  assertEquals(await site.readers(), ["service"]);
  await site.running(({ service }) => service.revokeSpaceAccess(site.org, DANA));
  await confirmRestore(site.store);
  assertEquals(await site.readers(), ["admin", "erin", "service"]);
});

Deno.test("a restore does not show a recovered project to a newcomer of its group", async () => {
  using site = await backedUp();
  await site.running(async ({ admin, service }) => {
    await admin.deleteSpace(site.project);
    await service.recoverSpace(site.project, ADMIN);
    await service.grantSpaceAccess(site.project, `group:${site.team}`, "READ");
    await admin.grantSpaceAccess(site.team, GUS, "READ");
  });
  await restoreStore(site.backup, site.store);
  assertEquals(await site.readers(), ["admin", "dana", "erin", "service"]);
});

Deno.test("a root that a restore leaves with no owner takes its descendants with it", async () => {
  using site = await backedUp();
  await site.running(async ({ admin, service }) => {
    await admin.deleteSpace(site.org);
    await service.recoverSpace(site.org, GUS);
    await service.recoverSpace(site.project, DANA);
  });
  await restoreStore(site.backup, site.store);
  assertEquals(await site.readers(), ["service"]);
});

Deno.test("a deletion that the old store had not finished holds, and a service recovers from it", async () => {
  using site = await backedUp();
  {
    using db = new DatabaseSync(site.store);
    db.prepare("INSERT INTO deletions (space, by) VALUES (?, ?)").run(site.org, ADMIN);
  }
  assertEquals((await restoreStore(site.backup, site.store)).lists, "carried");
  assertEquals(await site.readers(), ["service"]);
  await site.running(async ({ service }) => {
    await assertRejects(() => service.recoverSpace(site.project, ERIN), Error, "parent first");
    await service.recoverSpace(site.org, ADMIN);
    await service.recoverSpace(site.project, ERIN);
  });
  assertEquals(await site.readers(), ["admin", "erin", "service"]);
});

Deno.test("a check finds a child that is cut off from its parent", async () => {
  using site = await backedUp();
  using db = new DatabaseSync(site.store);
  db.prepare("DELETE FROM memberships WHERE space = ?").run(site.team);
  assertMatch(`${(await checkStore(site.store)).problems}`, /not recorded as a child/);
  db.prepare("DELETE FROM documents WHERE space = ?").run(site.org);
  assertMatch(`${(await checkStore(site.store)).problems}`, /parent of .* is missing/);
});

Deno.test("after a restore the change log has the backup's documents, and the lists that were carried", async () => {
  using site = await backedUp();
  const newer = await site.running(async ({ admin }) => {
    await admin.revokeSpaceAccess(site.team, ERIN);
    await admin.cell(site.project, "note").set("late");
    return await admin.createSpace({ parent: site.org });
  });
  await restoreStore(site.backup, site.store);
  const store = SqliteStore.open(site.store);
  const { changes } = await readAll(store, { tree: site.org }).finally(() => store.close());
  const lists = [site.org, site.team, site.project, newer].map((space) => `:of:${space}`);
  assertEquals(changes.map(({ key }) => key).sort(), [":note", ...lists].sort());
  const valueOf = (key: string) => JSON.parse(changes.find((it) => it.key === key)!.text!);
  const team = valueOf(lists[1]);
  assertEquals([valueOf(":note"), team[DANA], team[ERIN]], ["early", "READ", undefined]);
});

Deno.test("a restore expires the cursors from before it, and a new feed has what it brought back", async () => {
  using site = await backedUp();
  const cursors = await site.running(async ({ admin }) => {
    const { cursor: early } = await catchUp(admin.changes(site.org));
    await admin.cell(site.project, "note").set("late");
    return [early, (await catchUp(admin.changes(site.org))).cursor];
  });
  await restoreStore(site.backup, site.store);
  await site.running(async ({ admin }) => {
    // This takes the position that the lost write had.
    await admin.cell(site.project, "next").set(1);
    for (const after of cursors) {
      const resume = () => admin.changes(site.org, { after }).next();
      assertEquals((await assertRejects(resume, CursorExpiredError)).code, "reset");
    }
    const { briefs } = await catchUp(admin.changes(site.org));
    assertEquals(briefs, ["access", "access", "access", 'note="early"', "next=1"]);
  });
});

Deno.test("a check finds a document that the change log lacks, and a segment that can't be read", async () => {
  using site = await backedUp();
  {
    using db = new DatabaseSync(site.store);
    db.prepare("UPDATE change_log SET entries = '[' WHERE space = ?").run(site.project);
  }
  const [unreadable, lacking, ...others] = (await checkStore(site.store)).problems;
  assertMatch(unreadable, /^Segment \d+ of the change log can't be read$/);
  assertEquals([lacking, others], [
    `The change log lacks 1 of the documents of ${site.project}`,
    [],
  ]);
});
