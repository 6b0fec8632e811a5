import { countWithin } from "../cache/read_some.ts";
import type { RunStepInSpace } from "../rounds/steps.ts";
import { HashSearch } from "./hash_search.ts";

/** A step looks at so many documents and searches so many characters, which takes a few milliseconds. */
const PAGE = 125;
const STEP_LENGTH = 256 * 2 ** 10;

/** Has `search` read the key and the text of each of a space's documents, everyone's private ones too. */
export async function scanDocuments(runStep: RunStepInSpace, search: HashSearch): Promise<void> {
  let after: string | undefined;
  while (search.unnamed.size > 0) {
    const slice = await runStep(async ({ did: space }, { store }) => {
      const keys = await store.listKeys({ space, of: "documents", after, limit: PAGE });
      if (keys.length === 0) return undefined;
      const heads = await store.readHeads(keys.map((key) => ({ space, key })));
      const taken = keys.slice(0, countWithin(heads, STEP_LENGTH));
      // The server's own documents, such as the blobs' records, are no use of a blob.
      const documents = taken.filter((key) => key[0] !== "!").map((key) => ({ space, key }));
      for (const { key } of documents) search.read(key);
      const last = taken.at(-1)!;
      if (documents.length > 0 && heads[0]!.size > STEP_LENGTH) {
        // Its patches are searched as they are, so a hash that one of them removed may still count.
        const { value, tail } = await store.readContent(documents[0]);
        return { last, longTexts: [value ?? "", tail] };
      }
      if (documents.length > 0) {
        for (const text of await store.readTexts(documents)) search.read(text);
      }
      return { last, longTexts: [] };
    });
    if (!slice) return;
    for (const text of slice.longTexts) {
      for (let start = 0; start < text.length; start += STEP_LENGTH) {
        const part = text.slice(start, start + STEP_LENGTH + HashSearch.OVERLAP);
        await runStep(() => Promise.resolve(search.read(part)));
      }
    }
    after = slice.last;
  }
}
