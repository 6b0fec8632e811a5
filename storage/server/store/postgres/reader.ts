import type { Content } from "../content.ts";
import type { Address } from "../store.ts";
import type { PostgresArbiter } from "./arbiter.ts";
import type { Database } from "./database.ts";

/** The rows of `$2`, each with its place `i` there. */
const ASKED =
  "ROWS FROM (json_to_recordset($2) AS (space text, key text)) WITH ORDINALITY AS r(space, key, i)";
/** A lookup for each row, whatever the planner thinks of how many there are. */
export const each = (columns: string, rest: string): string =>
  `SELECT i, found.* FROM ${ASKED}, LATERAL (SELECT ${columns} FROM ${rest} LIMIT 1) found`;

/** Reads that fail unless this server still holds its lease. */
export class Reader {
  readonly #db: Database;
  readonly #arbiter: PostgresArbiter;

  constructor(db: Database, arbiter: PostgresArbiter) {
    this.#db = db;
    this.#arbiter = arbiter;
  }

  /** The values of `select` start at `$2`. */
  async rows<Row>(select: string, values: unknown[]): Promise<Row[]> {
    const text = `SELECT is_member($1), (SELECT json_agg(result) FROM (${select}) result) AS rows`;
    return (await this.row<{ rows: Row[] | null }>(text, values)).rows ?? [];
  }

  /** The rows of a statement that selects `is_member($1)` itself, and has at least one. */
  all<Row>(text: string, values: unknown[]): Promise<Row[]> {
    return this.#db.query<Row>(text, [this.#arbiter.member, ...values]);
  }

  /** As `all`, for a statement with one row. */
  async row<Row>(text: string, values: unknown[]): Promise<Row> {
    return (await this.all<Row>(text, values))[0];
  }

  /** One document, whose key is in JSON. Its text is not wrapped in more JSON, as `rows` would do. */
  async content({ space, key }: Address): Promise<Content | undefined> {
    const row = await this.row<Content>(
      `SELECT is_member($1), value, tail FROM (SELECT) fenced
      LEFT JOIN documents ON space = $2 AND digest = digest_of($3)`,
      [space, key],
    );
    return row.tail === null ? undefined : { value: row.value, tail: row.tail };
  }

  /** The row, if any, for each address. `select` comes from `each`. */
  async rowsFor<Row>(
    select: string,
    asked: readonly Partial<Address>[],
  ): Promise<(Row | undefined)[]> {
    const found = Array<Row | undefined>(asked.length).fill(undefined);
    const keys = JSON.stringify(asked.map(({ space, key }) => ({ space, key })));
    for (const { i, ...row } of await this.rows<Row & { i: number }>(select, [keys])) {
      found[i - 1] = row as Row;
    }
    return found;
  }
}
