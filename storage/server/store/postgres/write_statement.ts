import { ABSENT } from "../../../../protocol/document/commit.ts";
import { accessListName } from "../../../../protocol/document/document_name.ts";
import { sessionOfKey } from "../../../../protocol/document/instance_key.ts";
import { overwrites } from "../../../../protocol/json/patch.ts";
import { slotOf } from "../../../../protocol/identity/slots.ts";
import { storedBytes } from "../../cache/json_size.ts";
import { encodePatch, LARGE } from "../../cache/large_values.ts";
import { contentAfter, textOf } from "../content.ts";
import type { Address, Changes, Head } from "../store.ts";
import { withBlocks } from "./change_positions.ts";
import { BLOCK, mixedRows } from "./change_rows.ts";
import { LOCKS } from "./format.ts";

/** A tail is folded into its value past half the document's size, but within these bounds. */
const TAIL = "greatest(1024, least(65536, size / 2))";

/** Each takes its rows as JSON in `$`. Parts of one statement can't see each other's changes. */
const PARTS = {
  put: `INSERT INTO documents (space, key, digest, version, size, bytes, value, tail, session)
    SELECT space, key, digest_of(key), version, size, bytes, coalesce(text, LARGE_VALUE), tail, session
    FROM json_to_recordset($) AS r(space text, key text, version text, size integer, bytes integer,
      text text, large integer, tail text, session text)
    ON CONFLICT (space, digest) DO UPDATE
    SET version = excluded.version, size = excluded.size, bytes = excluded.bytes, value = excluded.value, tail = excluded.tail`,
  patched: `INSERT INTO documents AS d (space, key, digest, version, size, bytes, tail, session)
    SELECT space, key, digest_of(key), version, size, bytes, text, session FROM json_to_recordset($)
    AS r(space text, key text, version text, size integer, bytes integer, text text, session text)
    ON CONFLICT (space, digest) DO UPDATE
    SET version = excluded.version, size = excluded.size, bytes = excluded.bytes, tail = d.tail || excluded.tail
    RETURNING space, key, size, octet_length(tail) > ${TAIL} AS long`,
  dropped: `DELETE FROM documents d USING json_to_recordset($) AS r(space text, key text)
    WHERE d.space = r.space AND d.digest = digest_of(r.key)`,
  marked:
    `INSERT INTO marks SELECT space, key, slot, greatest(era, (SELECT era FROM server)), mark FROM json_to_recordset($)
    AS r(space text, key text, slot integer, era integer, mark text)
    ON CONFLICT (space, key) DO UPDATE SET era = excluded.era, mark = excluded.mark`,
  sized:
    `INSERT INTO spaces (space, bytes) SELECT * FROM json_to_recordset($) AS r(space text, bytes bigint)
    ON CONFLICT (space) DO UPDATE SET bytes = excluded.bytes`,
  charged:
    `INSERT INTO creators SELECT creator, count(*) FROM json_to_recordset($) AS r(creator text)
    GROUP BY creator ORDER BY creator ON CONFLICT (creator) DO UPDATE SET spaces = creators.spaces + excluded.spaces`,
  // The lock makes positions commit in their order, so that a reader of the log skips none.
  logged:
    `INSERT INTO access_log (space, grantee, level, entry, was, cause, by, via, at, until, era)
    SELECT *, (SELECT era FROM server) FROM json_to_recordset($)
    AS r(space text, grantee text, level text, entry text, was text, cause text, by text, via text, at bigint, until bigint)
    WHERE (SELECT pg_advisory_xact_lock(${LOCKS.accessLog})::text) IS NOT NULL
    RETURNING pg_notify('postern', 'access')::text`,
  changed: `INSERT INTO changes (until, position, count, entries)
    SELECT start + ${BLOCK - 1}, start, count, entries
    FROM (${withBlocks("json_to_recordset($) AS r(count integer, entries text)")}) blocks`,
  joined:
    `INSERT INTO memberships SELECT * FROM json_to_recordset($) AS r(grantee text, space text, level text)
    ON CONFLICT (grantee, space) DO UPDATE SET level = excluded.level`,
  departed: `DELETE FROM memberships m USING json_to_recordset($) AS r(grantee text, space text)
    WHERE m.grantee = r.grantee AND m.space = r.space`,
  timed:
    `INSERT INTO dues SELECT * FROM json_to_recordset($) AS r(space text, slot integer, due bigint)
    ON CONFLICT (space) DO UPDATE SET due = excluded.due`,
  untimed: `DELETE FROM dues d USING json_to_recordset($) AS r(space text) WHERE d.space = r.space`,
  barred:
    `INSERT INTO disabled SELECT * FROM json_to_recordset($) AS r(principal text) ON CONFLICT DO NOTHING`,
  unbarred:
    `DELETE FROM disabled d USING json_to_recordset($) AS r(principal text) WHERE d.principal = r.principal`,
  announced:
    `UPDATE server SET disablings = disablings + json_array_length($) RETURNING pg_notify('postern', '')::text`,
  indexed:
    `INSERT INTO entries SELECT * FROM json_to_recordset($) AS r(index text, item text, key text)
    ON CONFLICT DO NOTHING`,
  unindexed: `DELETE FROM entries e USING json_to_recordset($) AS r(index text, key text)
    WHERE e.name = r.index AND e.key = r.key`,
  served: `UPDATE server SET served = ($::json -> 0 ->> 'served')::integer`,
  kept:
    `INSERT INTO blobs SELECT * FROM json_to_recordset($) AS r(space text, key text, upload text, size bigint)`,
  removed: `DELETE FROM blobs b USING json_to_recordset($) AS r(space text, key text)
    WHERE b.space = r.space AND b.hash = r.key`,
  erased:
    `INSERT INTO purges (space, slot) SELECT * FROM json_to_recordset($) AS r(space text, slot integer)
    ON CONFLICT DO NOTHING`,
  deleting:
    `INSERT INTO deletions SELECT * FROM json_to_recordset($) AS r(space text, slot integer, by text, via text)
    ON CONFLICT DO NOTHING`,
  deleted:
    `DELETE FROM deletions d USING json_to_recordset($) AS r(space text) WHERE d.space = r.space`,
};

/** A document's row, without its content. */
export function documentRow({ space, key, version, size }: Address & Head): object {
  return {
    space,
    key: JSON.stringify(key),
    version,
    size,
    bytes: storedBytes(key, size),
    session: sessionOfKey(key),
  };
}

/**
 * One fenced statement that makes all of a batch's changes, so that it takes one round trip and can't
 * be left half done. It returns the documents whose tails have grown long.
 */
export function writeStatement(
  member: string,
  changes: Changes,
): [text: string, values: unknown[]] {
  const { watermarks, spaces, access = [], blobs = [], changeLog = [] } = changes;
  const erased = new Set(changes.erased);
  const rows: { [Part in keyof typeof PARTS]?: object[] } = {};
  const add = (part: keyof typeof PARTS, row: object) => (rows[part] ??= []).push(row);
  // A large value is a parameter of its own, so that neither side has to escape or parse it.
  const large: (string | null)[] = [];
  for (const change of changes.documents) {
    const { space, key, version, patch } = change;
    if (erased.has(space) && key !== accessListName(space)) continue;
    if (version === ABSENT) add("dropped", documentRow(change));
    else if (overwrites(patch)) {
      const content = contentAfter(patch);
      const row = documentRow(change);
      if (change.size <= LARGE) add("put", { ...row, text: textOf(content), tail: "" });
      else add("put", { ...row, large: large.push(content.value), tail: content.tail });
    } else add("patched", { ...documentRow(change), text: `,${encodePatch(patch)}` });
  }
  if (changeLog.length > 0) rows.changed = mixedRows(changeLog);
  for (const { space, key, mark } of watermarks) {
    add("marked", { space, key, slot: slotOf(space), era: mark.era, mark: JSON.stringify(mark) });
  }
  for (const row of spaces) {
    add("sized", row);
    if (row.creator) add("charged", row);
  }
  for (const logged of access) add("logged", { ...logged, entry: logged.entry ?? logged.level });
  const entries = access.map(({ grantee, space, level, entry = level }) => ({
    grantee,
    space,
    level: entry,
  }));
  const latest = new Map(
    [...changes.marks ?? [], ...entries].map((row) => [`${row.space} ${row.grantee}`, row]),
  );
  for (const last of latest.values()) add(last.level ? "joined" : "departed", last);
  for (const { space, due } of changes.dues ?? []) {
    add(due === null ? "untimed" : "timed", { space, due, slot: slotOf(space) });
  }
  for (const change of changes.disabled ?? []) {
    add(change.disabled ? "barred" : "unbarred", change);
    add("announced", {});
  }
  for (const { space, key, blob } of blobs) add(blob ? "kept" : "removed", { space, key, ...blob });
  for (const entry of changes.entries ?? []) {
    add(entry.item === null ? "unindexed" : "indexed", {
      ...entry,
      item: JSON.stringify(entry.item),
    });
  }
  if (changes.served !== undefined) add("served", { served: Number(changes.served) });
  for (const space of erased) add("erased", { space, slot: slotOf(space) });
  for (const { space, by, via } of changes.deletions ?? []) {
    add(by ? "deleting" : "deleted", { space, by, via, slot: slotOf(space) });
  }
  const used = (Object.keys(PARTS) as (keyof typeof PARTS)[]).filter((part) => rows[part]);
  const choices = large.map((_, i) => `WHEN ${i + 1} THEN $${used.length + i + 2}::text`);
  const largeValue = large.length > 0 ? `CASE large ${choices.join(" ")} END` : "NULL";
  const values: unknown[] = [member, ...used.map((part) => JSON.stringify(rows[part])), ...large];
  const parts = used.map((part, i) => {
    const statement = PARTS[part].replace("$", () => `$${i + 2}`)
      .replace("LARGE_VALUE", () => largeValue);
    return `, ${part} AS (${statement})`;
  });
  const long = rows.patched ? "(SELECT json_agg(patched) FROM patched WHERE long)" : "NULL";
  const steps = `WITH fenced AS (SELECT fence($1))${parts.join("")}`;
  const text = `${steps} SELECT ${long} AS long FROM fenced`;
  return [text, values];
}
