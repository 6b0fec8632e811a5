// Finds the documents of a slice of the change log, while other servers may be writing them. A reader skips
// an entry that has been replaced, so a document that is written without pause would always be ahead of
// it. An entry whose replacement lies past the log's end therefore stands in for that replacement.
import { ABSENT } from "../../../../protocol/document/commit.ts";
import type { ChangeQuery, ChangeSlice, CurrentChange, LoggedChange } from "../change_log.ts";
import { type TextOrContent, textOrContent } from "../content.ts";
import { isCurrent, sizeInSlice } from "../current_changes.ts";
import type { Address } from "../store.ts";
import { entriesInOrder, firstRows, parseRows } from "./change_rows.ts";
import { DOCUMENT, type DocumentRow } from "./documents.ts";
import type { Reader } from "./reader.ts";

/** A document up to this size is read along with its head. */
const SMALL = 1_024;
/** How many entries past the log's end are searched for replacements: several full commit batches. */
const LOOKAHEAD = 4_096;

/** Joins the fields of many documents, which is much cheaper than JSON around them. No JSON text has it. */
const SEPARATOR = "\x01";
const FIELDS = 5;

/**
 * `$2` and `$3` have the documents' spaces and keys, `$4` is the size up to which they are read, and `$5` the
 * log's end, if it can move.
 */
const READ = `SELECT is_member($1), rows AS ahead, (
    SELECT string_agg(concat(i, chr(1), version, chr(1), size, chr(1),
      CASE WHEN size <= $4::bigint THEN value END, chr(1), CASE WHEN size <= $4 THEN tail END), chr(1))
    FROM ROWS FROM (string_to_table($2, chr(1)), string_to_table($3, chr(1))) WITH ORDINALITY AS r(space, key, i),
    LATERAL (SELECT version, size, value, tail FROM ${DOCUMENT} LIMIT 1) found
  ) AS documents FROM (${
  firstRows("SELECT * FROM changes WHERE until > $5", `${LOOKAHEAD}`)
}) past`;

interface Change extends TextOrContent {
  readonly entry: LoggedChange;
  readonly size: number;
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
    .map(({ entry, text, content }) => Object.assign(entry, { text }, content && { content }))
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
  const { documents, ahead } = await reader.row<Record<"documents" | "ahead", string | null>>(
    READ,
    [
      entries.map(({ space }) => space).join(SEPARATOR),
      entries.map(({ key }) => JSON.stringify(key)).join(SEPARATOR),
      upTo,
      end,
    ],
  );
  const rows = Array<DocumentRow | undefined>(entries.length);
  const fields = documents?.split(SEPARATOR) ?? [];
  for (let at = 0; at < fields.length; at += FIELDS) {
    const [i, version, size, value, tail] = fields.slice(at, at + FIELDS);
    rows[Number(i) - 1] = { version, size: Number(size), value: value || null, tail };
  }
  const replacements = lastOfEach(
    entriesInOrder(parseRows(ahead)).filter(({ position }) => position > end!),
  );
  return entries.flatMap((own, i) => {
    const row = rows[i];
    const entry = isCurrent(own, row) ? own : replacements.get(idOf(own));
    if (!entry || !isCurrent(entry, row)) return [];
    const placed = entry === own ? own : { ...entry, position: own.position };
    if (entry.version === ABSENT) return { entry: placed, size: 0 };
    return {
      entry: placed,
      size: row!.size,
      ...row!.size <= upTo && textOrContent(row!, row!.size),
    };
  });
}
