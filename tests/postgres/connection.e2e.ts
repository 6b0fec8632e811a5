import { assert, assertEquals, assertRejects } from "@std/assert";
import { type LogEntry, serve } from "../../host/server/mod.ts";
import { StoreError } from "../../protocol/errors/errors.ts";
import { Database } from "../../storage/server/store/postgres/database.ts";
import { join, postgresForFile, soon, sql } from "./support.ts";
import { wireTo } from "./wire.ts";

const postgres = await postgresForFile();

const failure = (call: Promise<unknown>) => assertRejects<StoreError>(() => call, StoreError);
const backendOf = async (db: Database) => (await db.query("SELECT pg_backend_pid() AS pid"))[0].pid;

Deno.test("a statement that was given up does not go on waiting in the database", async () => {
  const url = await postgres.newDatabase();
  await using holder = new Database(url);
  await using db = new Database(url, { timeout: 500 });
  await holder.query("SELECT pg_advisory_lock(1)");
  assert((await failure(db.query("SELECT pg_advisory_lock(1)"))).retriable);
  let waiting = 1;
  for (let tries = 0; waiting > 0 && tries < 20_000; tries++) {
    waiting = (await holder.query("SELECT FROM pg_locks WHERE NOT granted")).length;
  }
  assertEquals(waiting, 0);
});

Deno.test("a transaction whose connection ends between statements does not go on without it", async () => {
  const url = await postgres.newDatabase();
  await sql(url, "CREATE TABLE public.copied (n integer)");
  const lost = Promise.withResolvers<void>();
  await using db = new Database(url, { lost: lost.resolve });
  await failure(db.transaction(async () => {
    await db.query("INSERT INTO public.copied VALUES (1)");
    await sql(url, "SELECT pg_terminate_backend($1)", [await backendOf(db)]);
    await soon(lost.promise);
    await db.query("INSERT INTO public.copied VALUES (2)");
  }));
  assertEquals(await db.query("TABLE public.copied"), []);
});

Deno.test("an error in another language is told from the end of the connection", async () => {
  // Czech, whose word has the same length.
  await using wire = await wireTo(
    await postgres.newDatabase(),
    (text) => text.replace("SERROR\0", "SCHYBA\0"),
  );
  await using db = new Database(wire.url);
  const before = await backendOf(db);
  const refused = await failure(db.query("SELECT 1 / 0"));
  assertEquals([refused.outcome, refused.retriable], ["rejected", false]);
  assertEquals(await backendOf(db), before);
  const ended = await failure(db.query("SELECT pg_terminate_backend(pg_backend_pid())"));
  assertEquals([ended.outcome, ended.retriable], ["unknown", true]);
});

Deno.test("a connection that can't write is replaced", async () => {
  await using db = new Database(await postgres.newDatabase());
  await db.query("SET default_transaction_read_only = on");
  assert((await failure(db.query("CREATE TABLE public.t ()"))).retriable);
  await db.query("CREATE TABLE public.t ()");
});

Deno.test("the database is told to probe a quiet connection", async () => {
  const url = await postgres.newDatabase();
  assertEquals(await sql(url, "SHOW tcp_keepalives_idle"), [{ tcp_keepalives_idle: "5" }]);
});

Deno.test("a write gets through once when a connection goes silent without closing", async () => {
  await using wire = await wireTo(await postgres.newDatabase());
  const timing = { ownership: 1_500, storeDeadline: 1_500 };
  let lost = Promise.withResolvers<void>();
  const log = ({ event }: LogEntry) => void (event === "lease.lost" && lost.resolve());
  await using server = await serve({ port: 0, store: wire.url, timing, log });
  await using alice = await join(server.url, "alice");
  const n = alice.client.cell(await soon(alice.client.createSpace()), "n");
  let count = 0;
  for (const texts of [["fenced"], ["LISTEN"], ["fenced", "LISTEN"]]) {
    lost = Promise.withResolvers();
    for (const text of texts) assert(wire.silence(text) > 0);
    await soon(Promise.all([n.increment(), lost.promise]));
    assertEquals(await soon(n.get({ fresh: true })), ++count);
  }
  assertEquals(alice.losses, []);
});

Deno.test("a server that stops cleanly logs no failure of its store", async () => {
  const log: LogEntry[] = [];
  const store = await postgres.newDatabase();
  const server = await serve({ port: 0, store, log: (entry) => log.push(entry) });
  await using alice = await join(server.url, "alice");
  await soon(alice.client.createSpace());
  await server.close();
  assertEquals(log.map(({ event }) => event).filter((event) => /^(store|slots)\./.test(event)), [
    "slots.changed",
    "slots.changed",
  ]);
});
