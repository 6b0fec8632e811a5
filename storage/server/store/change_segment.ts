// Entries of the change log, packed for one row. The JSON is part of both stores' formats.
import { ABSENT, type Version } from "../../../protocol/document/commit.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { rootOf } from "../../../protocol/identity/space_did.ts";
import { quoted } from "../cache/json_size.ts";
import { isPurgeable, type LoggedChange } from "./change_log.ts";

/** Each DID is an index into `names`, and an absent one is -1. `offset` is from the segment's base. */
type Row = readonly [
  offset: number,
  space: number,
  key: string,
  version: Version,
  by: number,
  via?: number,
  period?: number,
  ancestors?: readonly number[],
];

export type Segment = readonly [names: readonly DID[], rows: readonly Row[]];

/** Numbers DIDs in the order in which they are first asked for. */
class Names {
  readonly #indexes = new Map<DID, number>();

  readonly indexOf = (name: DID | undefined): number => {
    if (name === undefined) return -1;
    let index = this.#indexes.get(name);
    if (index === undefined) this.#indexes.set(name, index = this.#indexes.size);
    return index;
  };

  get json(): string {
    return JSON.stringify([...this.#indexes.keys()]);
  }
}

/** Positions are kept as offsets from `base`, so a store may choose the real base later. */
export function packSegment(entries: readonly LoggedChange[], base: number): string {
  const names = new Names();
  const { indexOf } = names;
  let rows = "";
  // Neighbours mostly have the same space and author.
  let [lastSpace, lastBy]: (DID | undefined)[] = [];
  let [afterOffset, afterVersion] = ["", `",-1`];
  for (const { position, space, key, version, by, via, period, ancestors } of entries) {
    if (space !== lastSpace) afterOffset = `,${indexOf(lastSpace = space)},`;
    if (by !== lastBy) afterVersion = `",${indexOf(lastBy = by)}`;
    rows += `${rows && ","}[${position - base}${afterOffset}${
      quoted(key)
    },"${version}${afterVersion}`;
    if (via || version === ABSENT) rows += `,${indexOf(via)}`;
    if (version === ABSENT) rows += `,${period ?? 0}`;
    rows += ancestors ? `,[${ancestors.map(indexOf)}]]` : "]";
  }
  return `[${names.json},[${rows}]]`;
}

export function unpackSegment(text: string, base: number): LoggedChange[] {
  return unpackRows(JSON.parse(text), base);
}

export function unpackRows([names, rows]: Segment, base: number): LoggedChange[] {
  return rows.map(([offset, space, key, version, by, via = -1, period, ancestors]) => ({
    position: base + offset,
    space: names[space],
    key,
    version,
    by: by < 0 ? undefined : names[by],
    via: via < 0 ? undefined : names[via],
    period,
    ancestors: ancestors?.map((index) => names[index]),
  }));
}

/** Splits the entries of one window. Those of lists are apart, since a purge removes whole rows. */
export function segmentsOf(entries: readonly LoggedChange[]): LoggedChange[][] {
  const groupOf = (entry: LoggedChange) =>
    isPurgeable(entry) ? entry.space : `lists of ${rootOf(entry.space)}`;
  return [...Map.groupBy(entries, groupOf).values()];
}
