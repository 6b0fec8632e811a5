// One row of the journal table. Its JSON is part of the store's format.
import type { Version } from "../../../../protocol/document/commit.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { overwrites, type Patch } from "../../../../protocol/json/patch.ts";
import { encodePatch } from "../../cache/large_values.ts";
import { contentAfter } from "../content.ts";
import type { Address, Changes, DocumentChange, Head } from "../store.ts";

type Stored = readonly [
  documents: readonly (readonly [DID, key: string, Version, size: number, Patch])[],
  watermarks: Changes["watermarks"],
  spaces: Changes["spaces"],
  erased?: Changes["erased"],
];

/** What the journal knows of a document. */
export interface Changed extends Address, Head {
  /** As in `Content`, or `undefined` if the tail follows the value that the tables have. */
  readonly value: string | null | undefined;
  readonly tail: string;
}

export interface JournalRecord extends Pick<Changes, "watermarks" | "spaces" | "erased"> {
  readonly text: string;
  readonly documents: readonly Changed[];
}

/** A change with an empty patch says that the tables have the document, so its earlier patches are void. */
export function inTables({ space, key, version, size }: Address & Head): DocumentChange {
  return { space, key, version, size, patch: [] };
}

export function isInTables({ value, tail }: Changed): boolean {
  return value === undefined && tail === "";
}

export function encodeRecord(changes: Changes): JournalRecord {
  const { watermarks, spaces, erased } = changes;
  let rows = "";
  const documents = changes.documents.map((change) => {
    const changed = changedBy(change);
    const { value, tail } = changed;
    const patch = value && !tail ? `[["set",[],${value}]]` : patchText(change, changed);
    const { space, key, version, size } = change;
    rows += `${rows && ","}${JSON.stringify([space, key, version, size]).slice(0, -1)},${patch}]`;
    return changed;
  });
  const rest = JSON.stringify(erased?.length ? [watermarks, spaces, erased] : [watermarks, spaces]);
  return { text: `[[${rows}],${rest.slice(1)}`, documents, watermarks, spaces, erased };
}

export function decodeRecord(text: string): JournalRecord {
  const [rows, watermarks, spaces, erased]: Stored = JSON.parse(text);
  const documents = rows
    .map(([space, key, version, size, patch]) => changedBy({ space, key, version, size, patch }));
  return { text, documents, watermarks, spaces, erased };
}

function changedBy({ space, key, version, size, patch }: DocumentChange): Changed {
  const { value, tail } = overwrites(patch)
    ? contentAfter(patch)
    : { value: undefined, tail: patch.length > 0 ? `,${encodePatch(patch)}` : "" };
  return { space, key, version, size, value, tail };
}

function patchText({ patch }: DocumentChange, { value, tail }: Changed): string {
  return value === undefined && tail ? tail.slice(1) : encodePatch(patch);
}
