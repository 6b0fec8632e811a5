/** About 1 KB of JSON. A benchmark's write sets `n`. */
export function sampleDocument(): Record<string, string | number> {
  const fields = Array.from(
    { length: 12 },
    (_, i) => [`field${i}`, `text ${i} `.padEnd(70, "abc ")],
  );
  return { n: 0, ...Object.fromEntries(fields) };
}
