// What every `Store`'s change log must do, against a plain model. `store_suite.ts` runs it on both stores.
import { assert, assertEquals } from "@std/assert";
import { ABSENT } from "../../protocol/document/commit.ts";
import { accessListName } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { rootOf, spaceDID } from "../../protocol/identity/space_did.ts";
import { jsonSize } from "../../storage/server/cache/json_size.ts";
import { LARGE } from "../../storage/server/cache/large_values.ts";
import { textOf } from "../../storage/server/store/content.ts";
import { compact } from "../../storage/server/feed/log/compact.ts";
import type { ChangeEntry, CurrentChange } from "../../storage/server/store/change_log.ts";
import type { Changes, DocumentChange, Store } from "../../storage/server/store/store.ts";
import { didOf } from "../support/keys.ts";
import { seededRandom } from "../support/manual_clock.ts";
import { AWKWARD } from "../support/property.ts";

/** A store that can be opened again. On SQLite that may be a crash. */
export interface LogSubject {
  readonly store: Store;
  write(changes: Partial<Changes>): Promise<void>;
  restart(): Promise<void>;
}

const [org, other, alice, bob, service] = ["org", "other", "alice", "bob", "service"].map(didOf);
const SPACES = [org, spaceDID(didOf("a"), org), spaceDID(didOf("b"), org), other];
const KEYS = [...AWKWARD, ...Array.from({ length: 30 }, (_, i) => `${i}x`)].map((id) => `:${id}`);
const RULES = { retained: 2, tombstonesPerTree: 12 };

const idOf = ({ space, key }: { space: DID; key: string }) => `${space} ${key}`;

/** Every current change after a position, and the last slice. */
export async function readAll(store: Store, query: { tree?: DID; after?: number } = {}) {
  const changes: CurrentChange[] = [];
  for (let after = query.after ?? 0;;) {
    const slice = await store.readChanges({ ...query, after, limit: 700, bytes: 2 ** 20 });
    changes.push(...slice.entries);
    if (slice.next >= slice.last) return { ...slice, changes };
    after = slice.next;
  }
}

/** Follows the log in slices, as a mirror does. */
class Follower {
  readonly copy = new Map<string, CurrentChange>();
  after = 0;
  /** Where the log ended when its snapshot began. */
  began: number | undefined;

  constructor(readonly tree: DID | undefined) {}

  /** Returns whether it has caught up. */
  async step(store: Store, limit: number, bytes: number): Promise<boolean> {
    const slice = await store.readChanges({ tree: this.tree, after: this.after, limit, bytes });
    if (slice.horizon > Math.max(this.after, this.began ??= slice.last)) {
      [this.after, this.began] = [0, undefined];
      this.copy.clear();
      return false;
    }
    assert(slice.entries.length <= limit && slice.next <= slice.last);
    assert(slice.next > this.after || slice.next === slice.last, "a slice must make progress");
    for (const entry of slice.entries) {
      assert(this.after < entry.position && entry.position <= slice.next);
      this.after = entry.position;
      for (const [id, { space }] of entry.ancestors ? this.copy : []) {
        if (space === entry.space) this.copy.delete(id);
      }
      this.copy.delete(idOf(entry));
      if (entry.text !== undefined) this.copy.set(idOf(entry), entry);
    }
    this.after = slice.next;
    return slice.next === slice.last;
  }
}

/** Random writes, deletions, purges, restarts and passes of compaction, with followers that fall behind. */
export async function checkAgainstModel(it: LogSubject, seed: number, steps: number) {
  const random = seededRandom(seed);
  const below = (n: number) => Math.floor(random() * n);
  const pick = <T>(items: readonly T[]) => items[below(items.length)];
  /** The documents that exist, in the order of their last writes. */
  const model = new Map<string, ChangeEntry & { text: string }>();
  const purging = new Set<DID>();
  const followers = [undefined, org, other].map((tree) => new Follower(tree));
  let [period, versions] = [0, 0];
  let pass: AsyncGenerator<void, void> | undefined;

  async function write(): Promise<void> {
    const batch = new Map<string, [DocumentChange, ChangeEntry]>();
    for (let left = 1 + below(pick([3, 60])); left > 0; left--) {
      const space = pick(SPACES);
      const isList = purging.has(space) || random() < 0.05;
      const at = { space, key: isList ? accessListName(space) : pick(KEYS) };
      const id = idOf(at);
      if (batch.has(id)) continue;
      const author = pick([{ by: alice }, { by: bob }, { by: bob, via: service }, {}]);
      const before = model.get(id);
      model.delete(id);
      if (before && !isList && random() < 0.3) {
        const gone = { ...at, version: ABSENT };
        batch.set(id, [{ ...gone, size: 0, patch: [["delete", []]] }, {
          ...gone,
          ...author,
          period,
        }]);
        continue;
      }
      const [version, n] = [`v.${++versions}`, versions];
      const value = before && random() < 0.5 ? [...JSON.parse(before.text), n] : [n];
      const patch: DocumentChange["patch"] = [
        value.length > 1 ? ["push", [], [n]] : ["set", [], value],
      ];
      batch.set(id, [{ ...at, version, size: jsonSize(value), patch }, {
        ...at,
        version,
        ...author,
      }]);
      model.set(id, { ...at, version, ...author, text: JSON.stringify(value) });
    }
    const documents = [...batch.values()].map(([document]) => document);
    if (random() < 0.2) documents.reverse();
    await it.write({ documents, changeLog: [...batch.values()].map(([, entry]) => entry) });
  }

  async function deleteSpace(space: DID): Promise<void> {
    const list = { space, key: accessListName(space) };
    await it.write({
      documents: [{ ...list, version: `v.${++versions}`, size: 2, patch: [["set", [], {}]] }],
      changeLog: [{
        ...list,
        version: ABSENT,
        by: alice,
        period,
        ancestors: rootOf(space) === space ? [] : [org],
      }],
      erased: [space],
    });
    for (const [id, entry] of model) if (entry.space === space) model.delete(id);
    purging.add(space);
  }

  const logged = async () => {
    const entries = [];
    for (let after = 0, last = 1; after < last;) {
      const slice = await it.store.readChangeLog({ after, limit: 300 });
      entries.push(...slice.entries);
      [after, last] = [slice.next, slice.last];
    }
    return entries;
  };

  async function purge(space: DID): Promise<void> {
    while (await it.store.purge(space));
    purging.delete(space);
    const left = (await logged()).filter((entry) => entry.space === space);
    assertEquals(left.filter(({ key }) => key !== accessListName(space)), []);
  }

  /** Trees have no order among them. */
  async function assertCatchesUp(follower: Follower): Promise<void> {
    while (!await follower.step(it.store, pick([5, 100, 2_000]), pick([300, 2 ** 20])));
    for (const tree of [org, other]) {
      const inTree = (entries: Iterable<ChangeEntry & { text?: string }>) =>
        [...entries].filter(({ space }) => rootOf(space) === tree)
          .map(({ space, key, version, by, via, text }) => [space, key, version, by, via, text]);
      const expected = (follower.tree ?? tree) === tree ? inTree(model.values()) : [];
      assertEquals(inTree(follower.copy.values()), expected, `seed ${seed}`);
    }
  }

  for (let step = 0; step < steps; step++) {
    const roll = below(100);
    if (roll < 45) await write();
    else if (roll < 70) await pick(followers).step(it.store, 1 + below(80), pick([200, 2 ** 20]));
    else if (roll < 78) await assertCatchesUp(pick(followers));
    else if (roll < 80) await assertCatchesUp(new Follower(pick(followers).tree));
    else if (roll < 83) await deleteSpace(pick(SPACES));
    else if (roll < 87) { for (const space of [...purging].slice(0, 1)) await purge(space); }
    else if (roll < 90) period++;
    else if (roll < 96) {
      pass ??= compact(it.store, { ...RULES, period, heap: pick([0, 2_000, 2 ** 20]) });
      if ((await pass.next()).done) pass = undefined;
    } else {
      pass = undefined;
      await it.restart();
    }
  }
  for (const follower of followers) await assertCatchesUp(follower);

  for await (const _ of compact(it.store, { ...RULES, period, heap: 2 ** 20 }));
  const { true: tombstones = [], false: live = [] } = Object.groupBy(
    await logged(),
    (entry) => `${entry.version === ABSENT}`,
  );
  assertEquals(live.length, model.size);
  assertEquals((await it.store.readCompaction()).kept, live.length + tombstones.length);
  assert(tombstones.every((entry) => entry.period! + RULES.retained >= period));
  for (const ofTree of Map.groupBy(tombstones, ({ space }) => rootOf(space)).values()) {
    assert(ofTree.length <= RULES.tombstonesPerTree);
  }
  for (const { tree } of followers) await assertCatchesUp(new Follower(tree));
}

export function changeLogSuite(
  test: (name: string, body: (it: LogSubject) => Promise<void>) => void,
) {
  for (const seed of [1, 2]) {
    test(`followers of the change log agree with a model, seed ${seed}`, (it) =>
      checkAgainstModel(it, seed, 200));
  }

  test("a dropped tombstone raises the horizon of its own tree and of the whole store", async (it) => {
    const tombstone = (space: DID, period: number) => ({
      space,
      key: ":gone",
      version: ABSENT,
      period,
    });
    await it.write({ changeLog: [tombstone(org, 1)] });
    await it.write({ changeLog: [tombstone(other, 2)] });
    const [{ position }] = (await readAll(it.store, { tree: org })).changes;
    await it.restart();
    for await (const _ of compact(it.store, { ...RULES, period: 4 }));
    await it.restart();
    const slices = [];
    for (const tree of [org, other, undefined]) slices.push(await readAll(it.store, { tree }));
    assertEquals(slices.map(({ horizon, changes }) => [horizon, changes.length]), [[position, 0], [
      0,
      1,
    ], [position, 1]]);
    assertEquals((await it.store.readCompaction()).oldest, 2);
  });

  test("the patches of a large document are left for its reader to apply", async (it) => {
    for (const [key, length] of [[":medium", 2_000], [":large", LARGE]] as const) {
      const document = { space: org, key, size: length + 4 };
      const patches = [["set", [], ["x".repeat(length), 0]], ["set", [1], 1]] as const;
      for (const [i, operation] of patches.entries()) {
        const written = { ...document, version: `v.${i}`, patch: [operation] };
        await it.write({ documents: [written], changeLog: [written] });
      }
    }
    const [medium, large] = (await readAll(it.store, { tree: org })).changes;
    assertEquals([JSON.parse(medium.text!)[1], large.text?.length], [1, undefined]);
    assertEquals(JSON.parse(textOf(large.content!))[1], 1);
  });
}
