// A listing is not kept, since it would go on naming a space that was denied. While the server is away, a
// device makes one of the spaces that it has.
import { directoryOf, type SpaceEntry, SPACES_VIEW } from "../../../protocol/access/directory.ts";
import type { Listing } from "../../../protocol/across/listing.ts";
import { type DocumentName, idOf } from "../../../protocol/document/document_name.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { rootOf } from "../../../protocol/identity/space_did.ts";
import type { StorageManager } from "../../replica/storage_manager.ts";
import { KeptDocuments } from "./kept_documents.ts";
import { spaceKey } from "./layout.ts";
import type { RecorderContext } from "./space_recorder.ts";
import { SpaceTable } from "./space_table.ts";

type Context = RecorderContext & { readonly storage: StorageManager };
type Spaces = Readonly<Record<DID, Omit<SpaceEntry, "space">>>;

/** Whether a space is at or below `under`, or `undefined` if the principal can't see all its ancestors. */
function isUnder(spaces: Spaces, space: DID, under: DID): boolean | undefined {
  if (rootOf(space) !== rootOf(under)) return false;
  if (space === under || under === rootOf(under)) return true;
  const parent = spaces[space]?.parent;
  return parent ? isUnder(spaces, parent, under) : space === rootOf(space) ? false : undefined;
}

/** A reader of the store. Returns the principal's list of spaces, as the device last had it. */
export function spacesOnDevice({ store, writer, storage }: Context): Spaces | undefined {
  const directory = directoryOf(storage.principal);
  const [key, changes] = [spaceKey(directory), writer.unsavedIn(directory)];
  const unsaved = changes && !writer.listsPurged(changes) && changes.sentValue(SPACES_VIEW);
  const kept = new KeptDocuments(new SpaceTable(store, key, store.head(key)));
  return (unsaved || kept.get(SPACES_VIEW)?.value) as Spaces | undefined;
}

/** A reader of the store. There is no listing for a count if that might leave out a space. */
export function listingOnDevice(name: DocumentName, context: Context): Listing | undefined {
  const { store, writer, storage } = context;
  const [, under, , query] = JSON.parse(idOf(name)) as [string, DID, string?, { limit: number }?];
  const list = spacesOnDevice(context);
  const spaces = list ?? {};
  const isKept = (space: DID) => !!store.head(spaceKey(space))?.space || !!writer.unsavedIn(space);
  const listed = Object.keys(spaces) as DID[];
  const within = listed.filter((space) => isUnder(spaces, space, under));
  if (!spaces[under] && isKept(under)) within.push(under);
  const each = <T>(dids: DID[], value: T) => Object.fromEntries(dids.map((did) => [did, value]));
  if (!query) {
    const isWhole = list && listed.every((space) => isUnder(spaces, space, under) !== undefined);
    return isWhole ? { counts: each(within, 0), more: false } : undefined;
  }
  // A space is named for its pending writes too, since the host hears only of those in spaces that it uses.
  const written = [...storage.all()]
    .filter(({ space, pendingWrites }) =>
      pendingWrites.length > 0 && isUnder(spaces, space, under)
    );
  return {
    counts: {
      ...each(written.map(({ space }) => space), 0),
      ...each(within.filter(isKept), query.limit),
    },
    more: false,
    ...under !== rootOf(under) && { within: each(within, 1 as const) },
    incomplete: true,
  };
}
