import pg from "pg";
import { postgresProgram, startPostgres } from "../../../../scripts/postgres.ts";
import type { Workload } from "../shared.ts";
import {
  ACCOUNTS,
  checkBooks,
  IN_FLIGHT,
  type Keys,
  OPENING_BALANCE,
  ZIPF_EXPONENT,
} from "./accounts.ts";

/** The procedure locks both rows in the order of their ids, so that no two calls deadlock. */
const SCHEMA = `
  CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
  INSERT INTO accounts SELECT generate_series(1, ${ACCOUNTS}), ${OPENING_BALANCE};
  ANALYZE accounts;
  CREATE PROCEDURE transfer(source int, target int, amount int) LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM FROM accounts WHERE id IN (source, target) ORDER BY id FOR UPDATE;
    UPDATE accounts SET balance = balance - amount WHERE id = source AND balance >= amount;
    IF NOT FOUND THEN RAISE 'The account can''t pay that much'; END IF;
    UPDATE accounts SET balance = balance + amount WHERE id = target;
    IF NOT FOUND THEN RAISE 'There is no such account'; END IF;
  END $$`;

const BOOKS = `SELECT sum(balance)::float8 AS total,
  count(*) FILTER (WHERE balance <> ${OPENING_BALANCE})::int AS changed FROM accounts`;

/** A pgbench script has no loops, so it draws a pair of different accounts in this many tries. */
const DRAWS = 8;
/** The load runs for so many seconds, of which the first are not counted. */
const [SECONDS, WARM_UP] = [6, 3];

function scriptFor(keys: Keys): string {
  const pick = keys === "zipf"
    ? `random_zipfian(1, ${ACCOUNTS}, ${ZIPF_EXPONENT})`
    : `random(1, ${ACCOUNTS})`;
  const draw = `\\set source ${pick}\n\\set target ${pick}\n`;
  const redraws = `\\if :source = :target\n${draw}`.repeat(DRAWS - 1);
  return `${draw}${redraws}${"\\endif\n".repeat(DRAWS - 1)}CALL transfer(:source, :target, 1);\n`;
}

/** The same transfers by a stored procedure under pgbench, with PostgreSQL's default settings. */
export const storedProcedure = (keys: Keys): Workload => async () => {
  await using postgres = await startPostgres();
  const url = new URL(await postgres.newDatabase());
  const client = new pg.Client(url.href);
  await client.connect();
  try {
    await client.query(SCHEMA);
    url.password = "";
    const samples = await pgbench(url, postgres.password, scriptFor(keys));
    checkBooks((await client.query(BOOKS)).rows[0]);
    return samples;
  } finally {
    await client.end();
  }
};

/** The rate in each second after the warm-up. */
async function pgbench(url: URL, password: string, script: string): Promise<number[]> {
  const child = new Deno.Command(postgresProgram("pgbench"), {
    args: [
      ...["--no-vacuum", "--protocol=prepared", "--file=-", "--progress=1", "--jobs=2"],
      ...[`--client=${IN_FLIGHT}`, `--time=${SECONDS}`, url.href],
    ],
    env: { PGPASSWORD: password },
    stdin: "piped",
    stdout: "null",
    stderr: "piped",
  }).spawn();
  await new Blob([script]).stream().pipeTo(child.stdin);
  const report = await new Response(child.stderr).text();
  if (!(await child.status).success) throw new Error(`pgbench failed: ${report}`);
  return [...report.matchAll(/([\d.]+) tps/g)].slice(WARM_UP).map(([, rate]) => Number(rate));
}
