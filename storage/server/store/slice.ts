/** The most that one call removes from a table, so that it takes a few milliseconds. */
export const SLICE = {
  rows: 250,
  /** A slice of documents or chunks ends with the one that takes it to this size. */
  bytes: 2 * 2 ** 20,
  /** Of one upload, whose chunks are full. */
  chunks: 2,
} as const;

/** The first slice of `rows`. It stops an iterator there. */
export function firstSlice<Row extends { readonly size: number }>(rows: Iterable<Row>): Row[] {
  const slice: Row[] = [];
  let bytes = 0;
  for (const row of rows) {
    if (slice.push(row) === SLICE.rows || (bytes += row.size) >= SLICE.bytes) break;
  }
  return slice;
}
