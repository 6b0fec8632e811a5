import { assertEquals, assertNotEquals } from "@std/assert";
import { DatabaseSync } from "node:sqlite";
import { backupStore, checkStore, restoreStore, serve } from "../../host/server/mod.ts";
import { type Caller, outcome, signIn } from "../http/site.ts";
import { didOf } from "../support/keys.ts";
import { tempFolder } from "../support/process.ts";

const NAMES = ["alice", "bob", "carol", "service"] as const;
type People = Record<typeof NAMES[number], Caller>;

Deno.test("a restore keeps the keys of the changes that it keeps, and takes back the others", async () => {
  using folder = tempFolder();
  const [store, backup] = [`${folder.path}/store.db`, `${folder.path}/backup.db`];
  async function running<T>(job: (people: People) => Promise<T>): Promise<T> {
    await using server = await serve({ port: 0, store, serviceDids: [didOf("service")], log() {} });
    const callers = await Promise.all(
      NAMES.map((name) => signIn(`${server.url}`.replace(/\/$/, ""), name)),
    );
    return await job(Object.fromEntries(NAMES.map((name, i) => [name, callers[i]])) as People);
  }
  function sql(statement: string) {
    using db = new DatabaseSync(store);
    return db.prepare(statement).all();
  }
  const space = await running(async ({ alice }) => {
    const { space } = await (await alice.send("POST", "/api/spaces", {})).json();
    await backupStore(store, backup);
    return space;
  });
  sql("UPDATE server SET era = 50");
  const base = `/api/spaces/${space}`;
  async function keyed(who: Caller, key: string, method: string, path: string, body?: unknown) {
    const response = await who.send(method, path, body, { "idempotency-key": key });
    const text = await response.text();
    assertEquals(response.ok, true, `${key}: ${text}`);
    return text && JSON.parse(text);
  }
  async function changeAccess({ alice, bob, carol, service }: People) {
    const invite = await keyed(alice, "invite", "POST", `${base}/invites`, { uses: 5 });
    return [
      invite,
      await keyed(carol, "join", "POST", `${base}/join`, { token: invite.token }),
      await keyed(alice, "grant", "PUT", `${base}/access/${bob.did}`, { level: "READ" }),
      await keyed(alice, "root", "POST", "/api/spaces", {}),
      await keyed(alice, "child", "POST", "/api/spaces", { parent: space }),
      await keyed(service, "off", "PUT", `/api/disabled/${bob.did}`),
    ];
  }
  const add = ({ alice }: People) => keyed(alice, "add", "POST", `${base}/collections/c/items`, 1);
  const [first, item] = await running(async (people) => {
    const answers = [await changeAccess(people), await add(people)];
    const { alice, bob, service } = people;
    await alice.write(`${base}/access/${bob.did}`);
    await service.write(`/api/disabled/${bob.did}`);
    return answers;
  });

  assertEquals((await restoreStore(backup, store)).lists, "carried");
  assertEquals((await checkStore(store)).problems, []);
  // Each record is charged to its principal, and expires as if it had been made in the backup's period.
  const records = `FROM documents WHERE key GLOB '*!key"'`;
  assertEquals(
    sql("SELECT sum(bytes) AS bytes FROM personal_bytes"),
    sql(`SELECT sum(length(key) - 2 + size) AS bytes ${records}`),
  );
  assertEquals(
    sql("SELECT era FROM marks WHERE key GLOB '* !*'").map(({ era }) => era),
    first.map(() => 2),
  );
  await running(async (people) => {
    const { alice, bob } = people;
    assertEquals(await changeAccess(people), first);
    assertEquals(await outcome(bob.fetch(`${base}/access`)), "403 denied");
    await bob.write(`/api/spaces/${bob.did}/documents/note`, "not disabled");
    const again = await add(people);
    assertNotEquals(again, item);
    assertEquals(await alice.read(`${base}/collections/c/items/${again.id}`), 1);
  });
});
