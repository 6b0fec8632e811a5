/** Texts by name. In a log, an empty text removes its name. */
export type Block = ReadonlyMap<string, string>;

export type Line = readonly [name: string, text: string];

/** One line for each name. No text has a line break, since each is made of JSON. */
export function encodeBlock(lines: Iterable<Line>): string {
  const parts: string[] = [];
  for (const [name, text] of lines) parts.push(JSON.stringify(name), "\t", text, "\n");
  return parts.join("");
}

/** Parses only the names, so a reader pays for no value that it does not use. Throws if it is not a block. */
export function decodeBlock(text: string): Block {
  const block = new Map<string, string>();
  for (let start = 0; start < text.length;) {
    const tab = text.indexOf("\t", start);
    const end = text.indexOf("\n", tab);
    if (tab < 0 || end < 0) throw new SyntaxError("A block ends within a line");
    block.set(JSON.parse(text.slice(start, tab)), text.slice(tab + 1, end));
    start = end + 1;
  }
  return block;
}
