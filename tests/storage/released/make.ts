// Writes the dumps of a released version's stores, by running that version. See docs/contributing.md.
import { DatabaseSync } from "node:sqlite";
import { pathToFileURL } from "node:url";
import { startPostgres } from "../../../scripts/postgres.ts";
import { sql } from "../../postgres/support.ts";
import { seedOf } from "../../support/keys.ts";
import { tempFolder } from "../../support/process.ts";
import { BLOB, type Made, TASKS, UNTIL } from "./content.ts";

const checkout = pathToFileURL(`${Deno.args[0]}/`);
const { Identity, RuntimeClient }: typeof import("../../../mod.ts") = await import(
  `${checkout}mod.ts`
);
const { serve }: typeof import("../../../host/server/mod.ts") = await import(
  `${checkout}host/server/mod.ts`
);
const [alice, bob, carol, dave] = await Promise.all(
  ["alice", "bob", "carol", "dave"].map((name) => Identity.fromSeed(seedOf(name))),
);

/** Fills a store, and calls `dump` while its server still runs, so that it is as a crash leaves it. */
async function fill(store: string, name: string, dump: () => Promise<string>): Promise<void> {
  const connect = ({ url }: { url: string }, identity = alice) =>
    RuntimeClient.connect({ url, identity });
  let made: Made;
  {
    await using server = await serve({ port: 0, store, log() {} });
    await using client = await connect(server);
    const space = await client.createSpace({ grants: { [bob.did]: "WRITE", [dave.did]: "READ" } });
    await client.cell(space, "note").set({ title: "é\0😀", lines: ["one"] });
    await client.cell(space, "gone").set("soon");
    await client.grantSpaceAccess(space, carol.did, "READ", { until: UNTIL });
    const tasks = client.collection(space, "tasks");
    for (const task of TASKS) await tasks.add(task);
    await tasks.query({ orderBy: "due" }).get();
    await using bobs = await connect(server, bob);
    await bobs.cell(space, "mine😀", { scope: "user" }).set("Bob's");
    await bobs.cell(space, "draft", { scope: "session" }).set("unsent");
    const { token } = await client.createInvite(space, { level: "WRITE", expires: UNTIL });
    made = { space, token, hash: (await client.putBlob(space, BLOB)).hash };
  }
  await using server = await serve({ port: 0, store, log() {} });
  await using client = await connect(server);
  await client.cell<{ lines: string[] }>(made.space, "note").key("lines").push("two");
  await client.cell(made.space, "gone").delete();
  await client.cell(made.space, "mine😀", { scope: "user" }).set("Alice's");
  await client.revokeSpaceAccess(made.space, dave.did);
  const text = `-- ${JSON.stringify(made)}\n${await dump()}`;
  await Deno.writeTextFile(new URL(name, import.meta.url), text);
}

function dumpSqlite(path: string): string {
  using db = new DatabaseSync(path, { readOnly: true });
  const rows = (sql: string) => db.prepare(sql).all().map((row) => Object.values(row));
  const lines = ["application_id", "user_version"].map((name) =>
    `PRAGMA ${name} = ${rows(`PRAGMA ${name}`)}`
  );
  const schema = "SELECT name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite_%'";
  for (const [name, sql] of rows(schema)) {
    lines.push(sql as string);
    const columns = rows(`SELECT 'quote(' || name || ')' FROM pragma_table_info('${name}')`);
    if (columns.length === 0) continue;
    for (const row of rows(`SELECT ${columns} FROM ${name}`)) {
      lines.push(`INSERT INTO ${name} VALUES (${row.join(", ")})`);
    }
  }
  return lines.map((line) => `${line};\n`).join("");
}

async function dumpPostgres(url: string): Promise<string> {
  await sql(url, "UPDATE server SET secret = 'not-a-secret'");
  const args = ["--inserts", "--no-owner", "--schema=postern", url];
  const { stdout } = await new Deno.Command("pg_dump", { args, stderr: "inherit" }).output();
  // Comments, and commands that only psql knows.
  return new TextDecoder().decode(stdout).replace(/^(--|\\).*\n/gm, "").replace(/\n+/g, "\n");
}

using folder = tempFolder();
const file = `${folder.path}/store.db`;
await fill(file, "sqlite_4.sql", () => Promise.resolve(dumpSqlite(file)));
await using postgres = await startPostgres();
const url = await postgres.newDatabase();
await fill(url, "postgres_1.sql", () => dumpPostgres(url));
