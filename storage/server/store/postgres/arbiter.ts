import { systemClock } from "../../../../protocol/async/clock.ts";
import type { Arbiter, ArbiterEvents, Standing } from "../../cluster/arbiter.ts";
import { Database } from "./database.ts";

/** Leases that PostgreSQL keeps, by its own clock. It has its own connection, so no write delays a renewal. */
export class PostgresArbiter implements Arbiter, AsyncDisposable {
  /** Names the current membership, which each of the store's statements checks. */
  member = "";
  readonly #db: Database;
  #events: ArbiterEvents | undefined;
  /** Memberships that may still be on record. */
  #earlier: string[] = [];
  /** How many changes to the disabled principals the membership has been told of. */
  #disablings = -1;

  constructor(url: string, timeout: number) {
    this.#db = new Database(url, {
      timeout,
      notified: (payload) => payload === "" ? this.#events?.changed() : this.#events?.access(),
      // Notifications may have been missed, and joining again makes up for them.
      lost: () => this.doubt(),
    });
  }

  listen(events: ArbiterEvents): void {
    this.#events = events;
  }

  doubt(): void {
    this.#events?.doubt();
  }

  async join(url: string, lease: number): Promise<void> {
    await this.leave();
    const member = systemClock.token(12);
    this.#earlier.push(member);
    await this.#change("INSERT INTO members VALUES ($1, $2, clock_timestamp() + $3::interval)", [
      member,
      url,
      `${lease} ms`,
    ]);
    this.member = member;
    this.#disablings = -1;
  }

  async renew(lease: number): Promise<Standing> {
    const [{ renew }] = await this.#db.query<{ renew: Standing & { disablings: number } }>(
      "SELECT renew($1, $2, $3)",
      [this.member, `${lease} ms`, this.#disablings],
    );
    this.#disablings = renew.disablings;
    return renew;
  }

  release(slots: readonly number[]): Promise<void> {
    return this.#change("UPDATE slots SET owner = NULL WHERE owner = $1 AND slot = ANY($2)", [
      this.member,
      slots,
    ]);
  }

  async leave(): Promise<void> {
    this.member = "";
    if (this.#earlier.length > 0) {
      await this.#change("DELETE FROM members WHERE id = ANY($1)", [this.#earlier]);
    }
    this.#earlier = [];
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#db[Symbol.asyncDispose]();
  }

  /** The other servers hear of it when it commits. */
  async #change(statement: string, values: unknown[]): Promise<void> {
    await this.#db.query(`WITH change AS (${statement}) SELECT pg_notify('postern', '')`, values);
  }
}
