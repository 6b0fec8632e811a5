// One row of the journal table. Its JSON is part of the store's format.
import type { Version } from "../../../../protocol/document/commit.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { overwrites, type Patch } from "../../../../protocol/json/patch.ts";
import { quoted } from "../../cache/json_size.ts";
import { NO_WATERMARK, type Watermark } from "../../sessions/watermark.ts";
import { encodePatch } from "../../cache/large_values.ts";
import type { LoggedChange } from "../change_log.ts";
import { type Segment, unpackRows } from "../change_segment.ts";
import { contentAfter } from "../content.ts";
import type { Address, Changes, DocumentChange, Head } from "../store.ts";
import { Actors, principalOf, RecordEntries } from "./record_entries.ts";

/**
 * With `offset`, the document has an entry in the change log, so far behind the record's `base`. `by` is
 * an index into `actors`, whose principal made the change.
 */
type DocumentRow = readonly [
  key: string,
  Version,
  size: number,
  Patch,
  offset?: number,
  by?: number,
];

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
  base?: number,
  /** The entries of the change log that are in no document's row. */
  others?: Segment,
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
  readonly changeLog: readonly LoggedChange[];
}

/** A change with an empty patch says that the tables have the document, so its earlier patches are void. */
export function inTables({ space, key, version, size }: Address & Head): DocumentChange {
  return { space, key, version, size, patch: [] };
}

export function isInTables({ value, tail }: Changed): boolean {
  return value === undefined && tail === "";
}

/** The entries of the change log get the positions that follow `base`. */
export function encodeRecord(changes: Changes, base = 0): JournalRecord {
  const { watermarks, spaces, erased } = changes;
  const texts = new Map<DID, SpaceText>();
  const textOf = (space: DID): SpaceText => {
    let text = texts.get(space);
    if (!text) texts.set(space, text = { documents: "", marks: "", rest: "" });
    return text;
  };
  const actors = new Actors();
  for (const { space, key, mark } of watermarks) {
    const text = textOf(space);
    text.marks += `${text.marks && ","}[${actors.indexOf(key)},${markText(mark)}]`;
  }
  const entries = new RecordEntries(changes.changeLog ?? [], { base, actors });
  const documents = changes.documents.map((change) => {
    const changed = changedBy(change);
    const text = textOf(change.space);
    const row = documentText(change, changed) + entries.take(change);
    text.documents += `${text.documents && ","}[${row}]`;
    return changed;
  });
  for (const { space, bytes, creator } of spaces) {
    textOf(space).rest = creator ? `,${bytes},${quoted(creator)}` : `,${bytes}`;
  }
  let rows = "";
  texts.forEach(({ documents, marks, rest }, space) => {
    rows += `${rows && ","}[${quoted(space)},[${documents}],[${marks}]${rest}]`;
  });
  const log = entries.finish();
  const end = erased?.length || log ? `,${JSON.stringify(erased ?? [])}${log}` : "";
  return {
    text: `[${BY_SPACE},[${rows}],${actors.json}${end}]`,
    documents,
    changeLog: entries.all,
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
  const changeLog = stored[0] === BY_SPACE ? entriesIn(stored) : [];
  return { text, documents, changeLog, watermarks, spaces, erased };
}

function entriesIn([, spaces, actors, , base = 0, others]: Stored): LoggedChange[] {
  const entries = others ? unpackRows(others, base) : [];
  for (const [space, documents] of spaces) {
    for (const [key, version, , , offset, actor] of documents) {
      if (offset === undefined) continue;
      entries.push({
        position: base + offset,
        space,
        key,
        version,
        by: principalOf(actors[actor!]),
      });
    }
  }
  return entries.sort((a, b) => a.position - b.position);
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
  return `${quoted(key)},"${version}",${size},${patch}`;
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
