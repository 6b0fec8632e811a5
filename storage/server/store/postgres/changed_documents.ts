// Finds the documents of a slice of the change log, while other servers may be writing them. A reader skips
// an entry that has been replaced, so a document that is written without pause would always be ahead of
// it. An entry whose replacement lies past the log's end therefore stands in for that replacement.
import { ABSENT } from "../../../../protocol/document/commit.ts";
import type { ChangeQuery, ChangeSlice, CurrentChange, LoggedChange } from "../change_log.ts";
import { textOf } from "../content.ts";
import { isCurrent, sizeInSlice } from "../current_changes.ts";
import type { Address } from "../store.ts";
import { rowsAfter } from "./change_log.ts";
import { entriesOf, type PackedRow } from "./change_rows.ts";
import { DOCUMENT, type DocumentRow, inJson } from "./documents.ts";
import { each, type Reader } from "./reader.ts";

/** A document up to this size is read along with its head. */
const SMALL = 1_024;
/** How many entries past the log's end are searched for replacements: several full commit batches. */
const LOOKAHEAD = 4_096;

/** `$2` has the documents, `$3` is the size up to which they are read, and `$4` the log's end, if it can move. */
const READ = `SELECT (SELECT coalesce(json_agg(d), '[]') FROM (${
  each(
    `version, size, CASE WHEN size <= $3::bigint THEN value END AS value,
    CASE WHEN size <= $3 THEN tail END AS tail`,
    DOCUMENT,
  )
}) d) AS documents, rows AS ahead FROM (${rowsAfter("$4::bigint", `${LOOKAHEAD}`)}) past`;

interface Change {
  readonly entry: LoggedChange;
  readonly size: number;
  readonly text?: string;
}

const idOf = ({ space, key }: Address): string => `${space} ${key}`;

/** The last entry of each document. Deleted spaces are not among them. */
const lastOfEach = (entries: readonly LoggedChange[]): Map<string, LoggedChange> =>
  new Map(entries.filter(({ ancestors }) => !ancestors).map((entry) => [idOf(entry), entry]));

/** A store's `readChanges`, given what its `readChangeLog` answers to the same query. */
export async function withDocuments(
  reader: Reader,
  slice: ChangeSlice<LoggedChange>,
  { tree, bytes, wants }: ChangeQuery,
): Promise<ChangeSlice<CurrentChange>> {
  const end = tree ? undefined : slice.last;
  const wanted = wants ? slice.entries.filter(wants) : slice.entries;
  const last = new Set(lastOfEach(wanted).values());
  const candidates = wanted.filter((entry) => entry.ancestors || last.has(entry));
  const current = await readCurrent(reader, candidates, { end, upTo: SMALL });
  const fitting = current.slice(0, countReaching(current, bytes));
  const isUnread = ({ entry, text }: Change) => entry.version !== ABSENT && text === undefined;
  const large = await readCurrent(reader, fitting.filter(isUnread).map(({ entry }) => entry), {
    end,
    upTo: Number.MAX_SAFE_INTEGER,
  });
  const entries = [...fitting.filter((change) => !isUnread(change)), ...large]
    .map(({ entry, text }) => ({ ...entry, text }))
    .sort((a, b) => a.position - b.position);
  const left = current.at(fitting.length);
  return { ...slice, entries, next: left ? left.entry.position - 1 : slice.next };
}

/** How many changes it takes to reach `bytes`, and at least one. */
function countReaching(changes: readonly Change[], bytes: number): number {
  return changes.findIndex(({ entry, size }) => (bytes -= sizeInSlice(entry, size)) <= 0) + 1 ||
    changes.length;
}

/** The entries that are current or stand in for one, as of one snapshot. */
async function readCurrent(
  reader: Reader,
  entries: readonly LoggedChange[],
  { end, upTo }: { end: number | undefined; upTo: number },
): Promise<Change[]> {
  if (entries.length === 0) return [];
  const [{ documents, ahead }] = await reader.rows<
    { documents: (DocumentRow & { i: number })[]; ahead: PackedRow[] }
  >(READ, [JSON.stringify(entries.map(inJson)), upTo, end]);
  const rows = new Map(documents.map((row) => [row.i - 1, row]));
  const replacements = lastOfEach(ahead.flatMap(entriesOf).sort((a, b) => a.position - b.position));
  return entries.flatMap((own, i) => {
    const row = rows.get(i);
    const entry = isCurrent(own, row) ? own : replacements.get(idOf(own));
    if (!entry || !isCurrent(entry, row)) return [];
    const placed = entry === own ? own : { ...entry, position: own.position };
    if (entry.version === ABSENT) return { entry: placed, size: 0 };
    return { entry: placed, size: row!.size, text: row!.size <= upTo ? textOf(row!) : undefined };
  });
}
