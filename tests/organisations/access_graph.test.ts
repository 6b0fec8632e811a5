import { assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { AccessGraph } from "../../protocol/access/access_graph.ts";
import type { Entry } from "../../protocol/access/access_list.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { seeded } from "../support/property.ts";

const SPACES: DID[] = ["did:x:a", "did:x:b", "did:x:c", "did:x:d"];
const DANA: DID = "did:x:dana";

type Lists = Record<DID, Record<string, Entry>>;

const groupsOn = (lists: Lists, space: DID) => SPACES.filter((s) => lists[space][`group:${s}`]);

function admitsDana(lists: Lists, space: DID, seen: readonly DID[] = []): boolean {
  if (lists[space][DANA]) return lists[space][DANA] !== "NONE";
  return !seen.includes(space) &&
    groupsOn(lists, space).some((group) => admitsDana(lists, group, [...seen, space]));
}

const change = fc.record({
  space: fc.constantFrom(...SPACES),
  key: fc.constantFrom(DANA, ...SPACES.map((space) => `group:${space}`)),
  entry: fc.constantFrom<Entry | undefined>("READ", "NONE", undefined),
  replacesList: fc.boolean(),
});

Deno.test("what a graph remembers of groups follows each change to its lists", () => {
  const follows = fc.property(fc.array(change, { minLength: 30, maxLength: 60 }), (changes) => {
    const graph = new AccessGraph();
    const lists: Lists = {};
    for (const space of SPACES) graph.setList(space, lists[space] = {});
    for (const { space, key, entry, replacesList } of changes) {
      if (replacesList) lists[space] = { ...lists[space] };
      if (entry === "READ" || (entry && key === DANA)) lists[space][key] = entry;
      else delete lists[space][key];
      if (replacesList) graph.setList(space, lists[space]);
      else graph.entryChanged(space, key);
      const groups = [...new Set(SPACES.flatMap((space) => groupsOn(lists, space)))];
      assertEquals(
        [graph.groupSize, SPACES.map((space) => graph.accessOf(space, DANA) === "READ")],
        [
          groups.length + groups.flatMap((group) => groupsOn(lists, group)).length,
          SPACES.map((space) => admitsDana(lists, space)),
        ],
      );
    }
  });
  fc.assert(follows, seeded(100));
});
