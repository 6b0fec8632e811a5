// Prints the documents that have all the given words, the best first, as a line of JSON each.
import process from "node:process";
import { DatabaseSync } from "node:sqlite";

const [file, ...rest] = process.argv.slice(2);
const words = rest.join(" ").match(/\S+/g);
if (!words) {
  console.error("Usage: node search.ts INDEX_FILE WORD...");
  process.exit(2);
}

// Inside quotes FTS5 reads no operator, so a user's NOT, * or text: is only text.
const query = words.map((word) => `"${word.replaceAll('"', '""')}"`).join(" ");
const found = new DatabaseSync(file, { readOnly: true, timeout: 5_000 }).prepare(
  `SELECT space, name, snippet(words, 0, '[', ']', '…', 12) AS excerpt
  FROM words JOIN documents ON row = words.rowid WHERE words MATCH ? ORDER BY rank LIMIT 20`,
).all(query);
for (const { space, name, excerpt } of found) {
  console.log(JSON.stringify({ space, ...JSON.parse(name as string), excerpt }));
}
