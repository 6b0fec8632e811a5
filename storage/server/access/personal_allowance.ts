import type { Commit } from "../../../protocol/document/commit.ts";
import { instanceKey, principalOfKey } from "../../../protocol/document/instance_key.ts";
import { overLimit } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Settings } from "../../endpoint/settings.ts";
import type { Space } from "../cache/space.ts";
import type { Session } from "../sessions/session.ts";
import type { Store } from "../store/store.ts";
import { allows } from "./policy.ts";

/** By how many bytes each principal's `user` and `session` documents in one space grow. */
export type PersonalGrowth = ReadonlyMap<DID, number>;

/**
 * Holds the `user` and `session` documents of a principal who may only read to
 * `personalBytesPerReader`. Totals are read from the store for each batch of commits, so no expiry,
 * deletion or failed write can leave one out of date.
 */
export class PersonalAllowance {
  readonly #settings: Settings;
  readonly #store: Store;
  /** What the readers who write in the current batch held before it. */
  #held = new Map<Space, Map<DID, number>>();
  /** Those for whom hooks will write in the next batch. */
  readonly #expected: [Space, DID][] = [];

  constructor(settings: Settings, store: Store) {
    this.#settings = settings;
    this.#store = store;
  }

  /** Says that a commit of the next batch adds to a principal's documents, though its `writes` do not. */
  expect(space: Space, principal: DID): void {
    this.#expected.push([space, principal]);
  }

  /** Loads what `check` needs for a batch. One in which only writers write costs no read. */
  load(batch: readonly { session: Session; commit?: Commit }[]): Promise<unknown> | undefined {
    if (this.#held.size > 0) this.#held = new Map();
    // A commit of the batch may make a reader of someone who writes after it.
    const levelsMayFall = batch.some(({ commit }) => commit?.access);
    let readers: Map<Space, Set<DID>> | undefined;
    const add = (space: Space, principal: DID) => {
      if (!levelsMayFall && this.#mayWrite(space, principal)) return;
      readers ??= new Map();
      readers.set(space, (readers.get(space) ?? new Set<DID>()).add(principal));
    };
    for (const [space, principal] of this.#expected.splice(0)) add(space, principal);
    for (const { session: { openIn: space, actor }, commit } of batch) {
      if (!space || !commit) continue;
      for (const [name] of commit.writes) {
        const principal = name[0] === ":" ? undefined : principalOfKey(instanceKey(name, actor));
        if (principal) add(space, principal);
      }
    }
    return readers && Promise.all([...readers].map(([space, who]) => this.#read(space, [...who])));
  }

  /** Throws if a commit that makes `growth`, after the batch's `earlier`, takes a reader past the limit. */
  check(space: Space, growth: PersonalGrowth, earlier: PersonalGrowth): void {
    const max = this.#settings.limits.personalBytesPerReader;
    for (const [principal, bytes] of growth) {
      // Unset for a writer, and for one whose document only the server itself writes in this batch.
      const held = this.#held.get(space)?.get(principal);
      if (bytes <= 0 || held === undefined || this.#mayWrite(space, principal)) continue;
      if (held + (earlier.get(principal) ?? 0) + bytes <= max) continue;
      throw overLimit(
        "What a reader keeps in user and session documents, with a record of each idempotency key " +
          "that they have used within sessionLifetime,",
        "personalBytesPerReader",
        max,
      );
    }
  }

  #mayWrite(space: Space, principal: DID): boolean {
    return allows(this.#settings, { space, principal, needs: "WRITE" });
  }

  async #read(space: Space, principals: DID[]): Promise<void> {
    const held = this.#held;
    const totals = await this.#store.readPersonalTotals({ space: space.did, principals });
    held.set(space, new Map(principals.map((principal, i) => [principal, totals[i]])));
  }
}
