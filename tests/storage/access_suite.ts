// What every `Store` must keep about access, beside its documents. `storeSuite` runs it.
import { assertEquals } from "@std/assert";
import { groupKey, parentKey } from "../../protocol/access/grantees.ts";
import { spaceDID } from "../../protocol/identity/space_did.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { AccessEntry } from "../../storage/server/store/store.ts";
import { didOf } from "../support/keys.ts";
import type { Subject } from "./store_suite.ts";

const [space, other, third, alice, bob] = ["space", "other", "third", "alice", "bob"].map(didOf);
const AT = 1_800_000_000_123;

const entry = (
  space: DID,
  grantee: AccessEntry["grantee"],
  level: AccessEntry["level"],
): AccessEntry => ({
  space,
  grantee,
  level,
  cause: "change",
  by: alice,
  at: AT,
  until: null,
});

export function accessSuite(test: (name: string, body: (it: Subject) => Promise<void>) => void) {
  test("a space's history is its own, newest first, in pages", async (it) => {
    const entries: AccessEntry[] = [
      entry(space, alice, "OWNER"),
      { ...entry(space, bob, "READ"), cause: "invite", until: 8.64e15 },
      { ...entry(space, bob, null), cause: "expiry", by: null },
    ];
    await it.write({ access: [entries[0], entry(other, bob, "OWNER"), entries[1]] });
    await it.write({ access: [entries[2]] });
    await it.lasting(async (store) => {
      const first = await store.readHistory({ space, before: Number.MAX_SAFE_INTEGER, limit: 2 });
      const rest = await store.readHistory({ space, before: first[1].position, limit: 2 });
      const shown = [...first, ...rest].map(({ space, grantee, level, cause, by, at, until }) => (
        { space, grantee, level, cause, by, at, until }
      ));
      assertEquals([rest.length, shown], [1, entries.toReversed()]);
    });
  });

  test("a principal's memberships follow the last entry, also within one write", async (it) => {
    await it.write({ access: [space, other, third].map((where) => entry(where, bob, "READ")) });
    await it.write({
      access: [
        entry(space, bob, null),
        entry(other, bob, "OWNER"),
        entry(space, bob, "WRITE"),
        entry(other, bob, null),
        entry(other, alice, "OWNER"),
      ],
    });
    await it.lasting(async (store) => {
      const levels = (await store.readMemberships({ grantees: [bob], after: "", limit: 10 })).map((
        { space, level },
      ) => [space, level]);
      assertEquals(Object.fromEntries(levels), { [space]: "WRITE", [third]: "READ" });
      const [first, second] = [space, third].sort();
      for (const [after, expected] of [["", first], [first, second]]) {
        const page = await store.readMemberships({ grantees: [bob], after, limit: 1 });
        assertEquals(page.map((entry) => entry.space), [expected]);
      }
    });
  });

  test("memberships come grantee by grantee, with marks, and a page can end within one", async (it) => {
    const [a, b, c] = [space, other, third].sort();
    const [group, parent] = [groupKey(a), parentKey(a)];
    await it.write({
      access: [
        ...[c, a, b].map((where) => entry(where, parent, "OWNER")),
        entry(b, group, "READ"),
        { ...entry(c, bob, null), entry: "NONE" },
      ],
      marks: [{ space: a, grantee: bob, level: "NONE" }],
    });
    await it.lasting(async (store) => {
      const page = async (after: string, limit: number) =>
        (await store.readMemberships({ grantees: [parent, alice, bob, group], after, limit }))
          .map(({ grantee, space, level }) => [grantee, space, level]);
      const all = [
        ...[a, b, c].map((where) => [parent, where, "OWNER"]),
        [bob, a, "NONE"],
        [bob, c, "NONE"],
        [group, b, "READ"],
      ];
      assertEquals([await page("", 9), await page(b, 3)], [all, all.slice(2, 5)]);
    });
  });

  test("parents, children and unfinished deletions are known, until they are removed", async (it) => {
    const child = spaceDID(other, space);
    await it.write({
      spaces: [space, child].map((space) => ({ space, bytes: 1 })),
      access: [entry(child, groupKey(space), "READ"), entry(child, parentKey(space), "OWNER")],
    });
    await it.write({ deletions: [{ space, by: alice, via: third }] });
    const state = async () => [
      await it.store.readParents([third, child, space]),
      (await it.store.readSpaces([space, child])).map((it) => [it!.hasChildren, it!.deletedBy]),
      (await it.store.readDeletions(9)).map((row) => ({ ...row })),
    ];
    const neither = [undefined, undefined];
    await it.lasting(async () =>
      assertEquals(await state(), [
        [undefined, parentKey(space), undefined],
        [[true, { by: alice, via: third }], neither],
        [{ space, by: alice, via: third }],
      ])
    );
    await it.write({
      access: [entry(child, parentKey(space), null)],
      deletions: [{ space, by: null }],
    });
    assertEquals(await state(), [[undefined, undefined, undefined], [neither, neither], []]);
  });

  test("the log says what each entry left and replaced, and is read for several grantees", async (it) => {
    const group = groupKey(other);
    await it.write({
      access: [
        entry(space, bob, "READ"),
        entry(space, alice, "OWNER"),
        { ...entry(space, group, "WRITE"), was: "READ" },
        { ...entry(other, bob, null), entry: "NONE", was: "WRITE" },
      ],
    });
    await it.lasting(async (store) => {
      const log = await store.readAccessLog({ grantees: [group, bob], after: 0, limit: 9 });
      assertEquals(log.map(({ grantee, level, entry, was }) => [grantee, level, entry, was]), [
        [bob, "READ", "READ", null],
        [group, "WRITE", "WRITE", "READ"],
        [bob, null, "NONE", "WRITE"],
      ]);
      const next = { grantees: [bob, group], after: log[0].position, limit: 1 };
      assertEquals(await store.readAccessLog(next), [log[1]]);
      const history = await store.readHistory({ grantee: bob, before: 2 ** 40, limit: 9 });
      assertEquals(history, [log[2], log[0]]);
    });
  });

  test("dues come earliest first, and can be moved and removed", async (it) => {
    const spaces = [space, other, third];
    await it.write({
      spaces: spaces.map((space) => ({ space, bytes: 1, creator: alice })),
      dues: spaces.map((space, i) => ({ space, due: AT + i })),
    });
    await it.write({ dues: [{ space, due: AT + 9 }, { space: other, due: null }] });
    await it.lasting(async (store) => {
      const dues = async (limit: number) =>
        (await store.readDues(limit)).map(({ space, due }) => [space, due]);
      assertEquals(await dues(9), [[third, AT + 2], [space, AT + 9]]);
      assertEquals(await dues(1), [[third, AT + 2]]);
      const stored = await store.readSpaces(spaces);
      assertEquals(stored.map((found) => found?.due), [AT + 9, undefined, AT + 2]);
    });
  });

  test("spaces and the disabled are listed in order, in pages", async (it) => {
    const [first, second, last] = [space, other, third].sort();
    for (const did of [last, first, second]) {
      await it.write({
        spaces: [{ space: did, bytes: 1, creator: alice }],
        disabled: [{ principal: did, disabled: true }],
      });
    }
    await it.lasting(async (store) => {
      for (const list of ["listSpaces", "listDisabled"] as const) {
        assertEquals(await store[list]({ after: "", limit: 2 }), [first, second]);
        assertEquals(await store[list]({ after: second, limit: 2 }), [last]);
      }
    });
  });

  test("who is disabled is known at the next start", async (it) => {
    const changes = [[alice, true], [bob, true], [bob, true], [alice, false]] as const;
    for (const [principal, disabled] of changes) {
      await it.write({ disabled: [{ principal, disabled }] });
    }
    await it.restart();
    // A member of a cluster hears it with each renewal of its lease.
    const { facts, standing = facts } = it.store as typeof it.store & {
      standing?: typeof it.store.facts;
    };
    assertEquals(standing.disabled, [bob]);
  });
}
