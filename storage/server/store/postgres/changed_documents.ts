// Finds the documents of a slice of the change log, while other servers may be writing them. A reader skips
// an entry that has been replaced, so a document that is written without pause would always be ahead of
// it. An entry whose replacement lies past the log's end therefore stands in for that replacement.
import { ABSENT } from "../../../../protocol/document/commit.ts";
import { quoted } from "../../cache/json_size.ts";
import type { ChangeQuery, ChangeSlice, CurrentChange, LoggedChange } from "../change_log.ts";
import { type TextOrContent, textOrContent } from "../content.ts";
import { isCurrent, sizeInSlice } from "../current_changes.ts";
import { Latest } from "../latest.ts";
import { chunksOf, entriesInOrder, firstRows, parseRows } from "./change_rows.ts";
import { DOCUMENT, type DocumentRow } from "./documents.ts";
import type { Reader } from "./reader.ts";

/** A document up to this size is read along with its head. */
const SMALL = 1_024;
/** How many entries past the log's end are searched for replacements: several full commit batches. */
const LOOKAHEAD = 4_096;

/** Joins the fields of many documents, which is much cheaper than JSON around them. No JSON text has it. */
const SEPARATOR = "\x01";
const FIELDS = 5;

const NOTHING: TextOrContent = {};

/** The documents in one row of the answer. The server decodes a row while PostgreSQL makes the next. */
const IN_A_ROW = 50;
const ROW_SEPARATOR = "\x02";

/**
 * `$2` and `$3` have the documents' spaces and keys, `$4` is the size up to which they are read, and `$5` the
 * log's end, if it can move.
 */
const READ = `SELECT (SELECT is_member($1)), n, (
    SELECT string_agg(concat_ws(chr(1), i, version, size,
      CASE WHEN size <= $4::bigint THEN coalesce(value, '') ELSE '' END, CASE WHEN size <= $4 THEN tail ELSE '' END), chr(1))
    FROM ROWS FROM (string_to_table(spaces, chr(1)), string_to_table(keys, chr(1))) WITH ORDINALITY AS r(space, key, i),
    LATERAL (SELECT version, size, value, tail FROM ${DOCUMENT} OFFSET 0) found
  ) AS documents, CASE n WHEN 1 THEN (
    SELECT rows FROM (${firstRows("SELECT * FROM changes WHERE until > $5", `${LOOKAHEAD}`)}) past
  ) END AS ahead
  FROM ROWS FROM (string_to_table($2, chr(2)), string_to_table($3, chr(2))) WITH ORDINALITY AS asked(spaces, keys, n)`;

type Answer = Record<"documents" | "ahead", string | null> & { readonly n: string };

interface Bounds {
  readonly end: number | undefined;
  readonly upTo: number;
}

type Change = CurrentChange & { readonly size: number };

/** The last entry of each document. Deleted spaces are not among them. */
function lastOfEach(entries: readonly LoggedChange[]): Latest<LoggedChange> {
  const latest = new Latest<LoggedChange>();
  for (const entry of entries) if (!entry.ancestors) latest.put(entry);
  return latest;
}

/** A store's `readChanges`, given what its `readChangeLog` answers to the same query. */
export async function withDocuments(
  reader: Reader,
  slice: ChangeSlice<LoggedChange>,
  { tree, bytes, wants }: ChangeQuery,
): Promise<ChangeSlice<CurrentChange>> {
  const end = tree ? undefined : slice.last;
  const wanted = wants ? slice.entries.filter(wants) : slice.entries;
  const last = lastOfEach(wanted);
  const candidates = last.size === wanted.length
    ? wanted
    : wanted.filter((entry) => entry.ancestors || last.get(entry) === entry);
  const current = await readCurrent(reader, candidates, { end, upTo: SMALL });
  const fitting = current.slice(0, countReaching(current, bytes));
  const isUnread = ({ version, text, content }: Change) => version !== ABSENT && !text && !content;
  const large = await readCurrent(reader, fitting.filter(isUnread), {
    end,
    upTo: Number.MAX_SAFE_INTEGER,
  });
  const entries = fitting.filter((change) => !isUnread(change)).concat(large);
  if (large.length > 0) entries.sort((a, b) => a.position - b.position);
  const left = current.at(fitting.length);
  return { ...slice, entries, next: left ? left.position - 1 : slice.next };
}

/** How many changes it takes to reach `bytes`, and at least one. */
function countReaching(changes: readonly Change[], bytes: number): number {
  return changes.findIndex((change) => (bytes -= sizeInSlice(change, change.size)) <= 0) + 1 ||
    changes.length;
}

/** The entries that are current or stand in for one, as of one snapshot. */
async function readCurrent(
  reader: Reader,
  entries: readonly LoggedChange[],
  { end, upTo }: Bounds,
): Promise<Change[]> {
  if (entries.length === 0) return [];
  const { rows, ahead } = await readRows(reader, entries, { end, upTo });
  const replacements = lastOfEach(ahead);
  const changes: Change[] = [];
  entries.forEach((own, i) => {
    const row = rows[i];
    const entry = isCurrent(own, row) ? own : replacements.get(own);
    if (!entry || !isCurrent(entry, row)) return;
    const { position, space, key } = own;
    const { version, by, via, period, ancestors } = entry;
    const size = version === ABSENT ? 0 : row!.size;
    const { text, content } = version !== ABSENT && size <= upTo
      ? textOrContent(row!, size)
      : NOTHING;
    changes.push({
      position,
      space,
      key,
      version,
      by,
      via,
      period,
      ancestors,
      size,
      text,
      content,
    });
  });
  return changes;
}

/** The document of each entry, and the entries that follow the log's end. */
async function readRows(
  reader: Reader,
  entries: readonly LoggedChange[],
  { end, upTo }: Bounds,
): Promise<{ rows: (DocumentRow | undefined)[]; ahead: LoggedChange[] }> {
  const joined = (field: (entry: LoggedChange) => string) =>
    chunksOf(entries, IN_A_ROW).map((chunk) => chunk.map(field).join(SEPARATOR)).join(
      ROW_SEPARATOR,
    );
  const answers = await reader.all<Answer>(READ, [
    joined(({ space }) => space),
    joined(({ key }) => quoted(key)),
    upTo,
    end,
  ]);
  const rows = Array<DocumentRow | undefined>(entries.length);
  for (const { n, documents } of answers) {
    const fields = documents?.split(SEPARATOR) ?? [];
    for (let at = 0; at < fields.length; at += FIELDS) {
      rows[(Number(n) - 1) * IN_A_ROW + Number(fields[at]) - 1] = {
        version: fields[at + 1],
        size: Number(fields[at + 2]),
        value: fields[at + 3] || null,
        tail: fields[at + 4],
      };
    }
  }
  const ahead = entriesInOrder(answers.flatMap(({ ahead }) => parseRows(ahead)));
  return { rows, ahead: ahead.filter(({ position }) => position > end!) };
}
