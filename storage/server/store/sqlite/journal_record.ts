// One row of the journal table. Its JSON is part of the store's format.
import type { Version } from "../../../../protocol/document/commit.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { overwrites, type Patch } from "../../../../protocol/json/patch.ts";
import { quoted } from "../../cache/json_size.ts";
import { NO_WATERMARK, type Watermark } from "../../sessions/watermark.ts";
import { encodePatch } from "../../cache/large_values.ts";
import { contentAfter } from "../content.ts";
import type { Address, Changes, DocumentChange, Head } from "../store.ts";

type DocumentRow = readonly [key: string, Version, size: number, Patch];

/** A watermark with no failure or result is only its `n` and `era`. `actor` is an index into `actors`. */
type MarkRow =
  | readonly [actor: number, n: number, era: number]
  | readonly [actor: number, Watermark];

/** Each space and each actor is named once, since their names are most of a small write's record. */
type Stored = readonly [
  layout: typeof BY_SPACE,
  spaces: readonly (readonly [
    DID,
    documents: readonly DocumentRow[],
    marks: readonly MarkRow[],
    bytes?: number,
    creator?: DID,
  ])[],
  actors: readonly string[],
  erased?: Changes["erased"],
];

/** A record that was written in store format 4 or earlier. */
type StoredFlat = readonly [
  documents: readonly (readonly [DID, ...DocumentRow])[],
  watermarks: Changes["watermarks"],
  spaces: Changes["spaces"],
  erased?: Changes["erased"],
];

const BY_SPACE = 2;

/** The JSON of one space's part of a record, while that is being put together. */
interface SpaceText {
  documents: string;
  marks: string;
  rest: string;
}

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
  const texts = new Map<DID, SpaceText>();
  const textOf = (space: DID): SpaceText => {
    let text = texts.get(space);
    if (!text) texts.set(space, text = { documents: "", marks: "", rest: "" });
    return text;
  };
  const documents = changes.documents.map((change) => {
    const changed = changedBy(change);
    const text = textOf(change.space);
    text.documents += `${text.documents && ","}${documentText(change, changed)}`;
    return changed;
  });
  const actors = new Map<string, number>();
  for (const { space, key, mark } of watermarks) {
    let actor = actors.get(key);
    if (actor === undefined) actors.set(key, actor = actors.size);
    const text = textOf(space);
    text.marks += `${text.marks && ","}[${actor},${markText(mark)}]`;
  }
  for (const { space, bytes, creator } of spaces) {
    textOf(space).rest = creator ? `,${bytes},${quoted(creator)}` : `,${bytes}`;
  }
  let rows = "";
  texts.forEach(({ documents, marks, rest }, space) => {
    rows += `${rows && ","}[${quoted(space)},[${documents}],[${marks}]${rest}]`;
  });
  const names = [...actors.keys()].map(quoted).join();
  const end = erased?.length ? `,${JSON.stringify(erased)}` : "";
  return {
    text: `[${BY_SPACE},[${rows}],[${names}]${end}]`,
    documents,
    watermarks,
    spaces,
    erased,
  };
}

export function decodeRecord(text: string): JournalRecord {
  const stored: Stored | StoredFlat = JSON.parse(text);
  const [rows, watermarks, spaces, erased] = stored[0] === BY_SPACE ? flatten(stored) : stored;
  const documents = rows
    .map(([space, key, version, size, patch]) => changedBy({ space, key, version, size, patch }));
  return { text, documents, watermarks, spaces, erased };
}

function flatten([, spaces, actors, erased]: Stored): StoredFlat {
  const markOf = (row: MarkRow): Watermark =>
    row.length === 2 ? row[1] : { ...NO_WATERMARK, n: row[1], era: row[2] };
  return [
    spaces.flatMap(([space, documents]) => documents.map((row) => [space, ...row] as const)),
    spaces.flatMap(([space, , marks]) =>
      marks.map((row) => ({ space, key: actors[row[0]], mark: markOf(row) }))
    ),
    spaces.flatMap(([space, , , bytes, creator]) =>
      bytes === undefined ? [] : { space, bytes, creator }
    ),
    erased,
  ];
}

function markText(mark: Watermark): string {
  const isPlain = mark.lastFailed === 0 && mark.failures.length === 0 && !mark.lastConflict &&
    !mark.results;
  return isPlain ? `${mark.n},${mark.era}` : JSON.stringify(mark);
}

function documentText(change: DocumentChange, changed: Changed): string {
  const { key, version, size, value, tail } = changed;
  const patch = value && !tail ? `[["set",[],${value}]]` : patchText(change, changed);
  return `[${quoted(key)},"${version}",${size},${patch}]`;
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
