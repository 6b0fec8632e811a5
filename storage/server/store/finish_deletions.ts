import { parentIn, parentKey, parentOfList } from "../../../protocol/access/grantees.ts";
import { systemClock } from "../../../protocol/async/clock.ts";
import { accessListName } from "../../../protocol/document/document_name.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { jsonSize, storedBytes } from "../cache/json_size.ts";
import { entriesOf, listStateOf } from "../cache/list_state.ts";
import { deletionLog, entriesOfDeletion, listAfterDeletion } from "./list_deletion.ts";
import type { Deletion, DocumentChange, Store } from "./store.ts";

const ALL = Number.MAX_SAFE_INTEGER;

/** Removes the lists that unfinished deletions have left, in a store that no server is using. */
export async function finishDeletions(store: Store): Promise<void> {
  for (const deletion of await store.readDeletions(ALL)) await finish(store, deletion);
}

async function finish(store: Store, { space: top, by, via }: Deletion): Promise<void> {
  const erased = [top];
  for (let parents = [top]; parents.length > 0;) {
    const query = { grantees: parents.map(parentKey), after: "", limit: ALL };
    parents = (await store.readMemberships(query)).map(({ space }) => space);
    for (const space of parents) erased.push(space);
  }
  const listed = (await store.readSpaces(erased)).map((stored, i) => {
    const list = JSON.parse(stored?.list?.text ?? "{}");
    return { space: erased[i], list: entriesOf(listStateOf(list)), parent: parentOfList(list) };
  });
  const documents = listed.map((item): DocumentChange => {
    const [{ space }, list] = [item, listAfterDeletion(item)];
    const [key, version] = [accessListName(space), `${systemClock.token(6)}.1`];
    return { space, key, version, size: jsonSize(list), patch: [["set", [], list]] };
  });
  const parentOf = new Map(listed.map(({ space, parent }) => [space, parent]));
  for (let did = parentOf.get(top); did && !parentOf.has(did); did = parentOf.get(did)) {
    const [key] = await store.readParents([did]);
    parentOf.set(did, key && parentIn(key));
  }
  const changeLog = listed.map((item, i) => {
    const ancestors: DID[] = [];
    for (let did = item.parent; did; did = parentOf.get(did)) ancestors.push(did);
    const kept = listAfterDeletion(item)[item.space] && documents[i].version;
    return entriesOfDeletion(
      item.space,
      { by, via, period: store.facts.period.number, ancestors },
      kept,
    );
  }).reverse().flat();
  const at = Math.floor(systemClock.now());
  await store.write({
    documents,
    changeLog,
    watermarks: [],
    spaces: documents.map(({ space, key, size }) => ({ space, bytes: storedBytes(key, size) })),
    access: listed.toReversed().flatMap((item) => deletionLog(item, { by, via, at })),
    dues: erased.map((space) => ({ space, due: null })),
    erased,
    deletions: [{ space: top, by: null }],
  });
}
