import { assert, assertEquals, assertRejects } from "@std/assert";
import { migrateStore, serve } from "../../host/server/mod.ts";
import { AuthorizationError, type DID, type RuntimeClient } from "../../mod.ts";
import { PostgresStore } from "../../storage/server/store/postgres/postgres_store.ts";
import { Database } from "../../storage/server/store/postgres/database.ts";
import { eventsOf } from "../http/events.ts";
import { crowd } from "../organisations/company.ts";
import { didOf } from "../support/keys.ts";
import { record } from "../support/observe.ts";
import { tempFolder } from "../support/process.ts";
import { join, postgresForFile, signIn, soon, sql, startSite, when } from "./support.ts";

const postgres = await postgresForFile();
const DANA = didOf("dana");

/** Dana is in a team of `org`, which is in a department, which may read a project. */
async function furnish(admin: RuntimeClient, org: DID) {
  const inOrg = (grants: object) => admin.createSpace({ parent: org, grants: { ...grants } });
  const team = await inOrg({ [DANA]: "READ" });
  const department = await inOrg({ [`group:${team}`]: "READ" });
  const project = await inOrg({ [`group:${department}`]: "READ" });
  await admin.cell(project, "note").set("first");
  return { org, team, department, project };
}

const listing = (client: RuntimeClient, count: number) =>
  when(client.spaces(), (state) => state.status === "ready" && state.value.length === count);

Deno.test("a removal from a group or the root is ordered, purges and heals, also through a takeover", async () => {
  await using site = await startSite(postgres, 3);
  await using admin = await join(site.url, "admin");
  await using dana = await join(site.url, "dana");
  const { client } = admin;
  const { org, team, project } = await furnish(client, await site.spaceOn(site.servers[2], client));
  const [written, note] = [client.cell(project, "note"), dana.client.cell(project, "note")];
  const states = record(note);
  const shows = (value: string) => when(note, (it) => it.status === "ready" && it.value === value);
  await shows("first");
  assertEquals(
    await (await signIn(site.url, "dana")).read(`/api/spaces/${project}/documents/note`),
    "first",
  );
  for (const [space, isTakenOver] of [[team, false], [org, true], [team, true]] as const) {
    const closed = isTakenOver && (await site.serverOf(org)).close();
    await soon(Promise.all([client.revokeSpaceAccess(space, DANA), written.set("secret"), closed]));
    await when(note, ({ status }) => status === "denied");
    await written.set(`after ${dana.losses.length}`);
    await client.grantSpaceAccess(space, DANA, "READ");
    await shows(`after ${dana.losses.length}`);
  }
  assert(!JSON.stringify(states).includes("secret"));
  assertEquals([admin.losses, dana.losses], [[], [project, project, project]]);
});

Deno.test("a list of spaces and an access stream follow trees on every server", async () => {
  await using site = await startSite(postgres, 2);
  await using admin = await join(site.url, "admin");
  await using dana = await join(site.url, "dana");
  const trees = [];
  for (const server of site.servers) {
    const org = await site.spaceOn(server, admin.client);
    await admin.client.grantSpaceAccess(org, DANA, "READ");
    trees.push(await furnish(admin.client, org));
  }
  record(dana.client.spaces());
  await listing(dana.client, 8);
  const caller = await signIn(site.url, "dana");
  await using events = await eventsOf(caller.fetch("/api/events"));
  assertEquals(await soon(events.take(1)), [["ready", null]]);
  for (const [i, { org, team, department, project }] of trees.entries()) {
    await (i === 0 ? admin.client.revokeSpaceAccess(org, DANA) : admin.client.deleteSpace(org));
    assertEquals(
      (await soon(events.take(4))).map((event) => JSON.stringify(event)).sort(),
      [org, team, department, project].sort().map((space) =>
        JSON.stringify(["revoke", { space, level: null }])
      ),
    );
    await listing(dana.client, 4 - 4 * i);
  }
});

Deno.test("a large deletion that one server could not finish holds, and the next finishes it", async () => {
  const store = await postgres.newDatabase();
  await using first = await serve({ port: 0, store, log() {} });
  await using admin = await join(first.url, "admin");
  const org = await admin.client.createSpace();
  const team = await admin.client.createSpace({
    parent: org,
    grants: { ...crowd(1_200), [DANA]: "READ" },
  });
  await sql(store, "ALTER TABLE access_log ADD CONSTRAINT obstacle CHECK (cause <> 'deletion')");
  await soon(admin.client.deleteSpace(org));
  await first.close();
  await using next = await serve({ port: 0, store, log() {} });
  await using dana = await join(next.url, "dana");
  await assertRejects(() => soon(dana.client.synced(team)), AuthorizationError);
  await sql(store, "ALTER TABLE access_log DROP CONSTRAINT obstacle");
  await using owner = await join(next.url, "admin");
  await listing(owner.client, 0);
  assertEquals(
    await sql(store, "SELECT space FROM deletions UNION SELECT space FROM memberships"),
    [],
  );
});

Deno.test("a tree moves from SQLite with its groups, marks and counts", async () => {
  using folder = tempFolder();
  const [file, store] = [`${folder.path}/old.db`, await postgres.newDatabase()];
  await using old = await serve({ port: 0, store: file, log() {} });
  await using admin = await join(old.url, "admin");
  const { org, project } = await furnish(admin.client, await admin.client.createSpace());
  await admin.client.revokeSpaceAccess(org, DANA);
  await old.close();
  await migrateStore(file, store);
  assertEquals(await sql(store, "SELECT spaces FROM creators"), [{ spaces: 4 }]);
  await using server = await serve({ port: old.port, store, log() {} });
  await using dana = await join(server.url, "dana");
  await assertRejects(() => soon(dana.client.synced(project)), AuthorizationError);
  await listing(dana.client, 0);
  await soon(admin.client.clearSpaceAccess(org, DANA));
  await listing(dana.client, 3);
  await when(
    dana.client.cell(project, "note"),
    (it) => it.status === "ready" && it.value === "first",
  );
});

Deno.test("the reads of a tree touch only the rows that they return", async () => {
  const url = await postgres.newDatabase();
  const store = await PostgresStore.open(url);
  await using _ = { [Symbol.asyncDispose]: () => store.close() };
  await store.arbiter.join("a", 60_000);
  await sql(
    url,
    `INSERT INTO memberships SELECT 'parent:did:key:' || i % 2, 'did:key:' || i, 'OWNER' FROM generate_series(1, 20000) i;
    INSERT INTO access_log (space, grantee, cause) SELECT space, grantee, 'creation' FROM memberships;
    INSERT INTO spaces VALUES ('did:key:1', 1)`,
  );
  const statements: [string, unknown[] | undefined][] = [];
  const { query } = Database.prototype;
  Database.prototype.query = function (this: Database, text: string, values?: unknown[]) {
    statements.push([text, values]);
    return query.call(this, text, values);
  } as typeof query;
  try {
    const grantees = ["parent:did:key:1", "parent:did:key:0"] as const;
    await store.readMemberships({ grantees, after: "did:key:5", limit: 5 });
    await store.readAccessLog({ grantees, after: 5, limit: 5 });
    await store.readHistory({ grantee: DANA, before: 2 ** 40, limit: 5 });
    await store.readParents(["did:key:7"]);
    await store.readSpaces(["did:key:1"]);
  } finally {
    Database.prototype.query = query;
  }
  assertEquals(statements.length, 5);
  for (const [text, values] of statements) {
    const plan = JSON.stringify(await sql(url, `EXPLAIN (ANALYZE, FORMAT JSON) ${text}`, values));
    const rows = [...plan.matchAll(/"(?:Actual Rows|Rows Removed by [\w ]+)":(\d+)/g)];
    assert(Math.max(...rows.map(([, count]) => Number(count))) <= 10 && rows.length > 0, plan);
  }
});
