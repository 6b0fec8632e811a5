import type { ExportedDocument, ExportPage } from "../../../protocol/document/export.ts";
import { inChunks } from "../../../protocol/util/in_chunks.ts";
import { itemOf } from "../../../protocol/query/items.ts";
import { toBase64 } from "../../../protocol/platform/platform.ts";
import { call } from "../../controller/internals.ts";
import { jsonText, print, say } from "../terminal/output.ts";
import type { ClientFlags } from "../connection/session.ts";
import { type Counts, FORMAT } from "./records.ts";
import { type RemoteSpace, withRemoteSpace } from "./remote.ts";

/** Bytes of a blob in one line, at most. */
const PART = 2 ** 19;

export function exportSpace(flags: ClientFlags): Promise<Counts> {
  return withRemoteSpace({ ...flags, intent: "read" }, async (remote) => {
    const { hasChildren, ...counts } = await printSpace(remote);
    if (hasChildren) {
      say("This space has children, which are left out. To include them, add --tree.");
    }
    return counts;
  });
}

/** Prints a space's content, holding no more than two pages of it. */
export async function printSpace(remote: RemoteSpace): Promise<Counts & { hasChildren?: true }> {
  const { space, client } = remote;
  const pageAfter = (after?: string) => call(client, { space, kind: "export", args: { after } });
  const counts = { documents: 0, blobs: 0 };
  let page: ExportPage | undefined = await pageAfter();
  const { hasChildren } = page;
  print(jsonText({ postern: FORMAT, space }));
  while (page) {
    const coming: Promise<ExportPage> | undefined = page.next ? pageAfter(page.next) : undefined;
    // Its failure is heard below, unless this page fails first.
    coming?.catch(() => {});
    if (page.documents.length > 0) print(page.documents.map(lineOf).join("\n"));
    counts.documents += page.documents.length;
    for (const hash of page.blobs) if (await printBlob(remote, hash)) counts.blobs++;
    page = await coming;
  }
  print(jsonText({ end: counts }));
  return { ...counts, hasChildren };
}

function lineOf(document: ExportedDocument): string {
  const item = itemOf(`:${document.id}`);
  const collection = item?.id && item.collection.slice(":item:".length, -1);
  return jsonText(collection ? { collection, ...document, id: item.id } : document);
}

/** Returns `false` for one that was deleted after it was listed. */
async function printBlob({ space, blobs, signal }: RemoteSpace, blob: string): Promise<boolean> {
  const response = await blobs.get(space, blob, { signal });
  if (!response) return false;
  let offset = 0;
  for await (const part of inChunks(response.body!, PART)) {
    print(JSON.stringify({ blob, offset, data: toBase64(part) }));
    offset += part.length;
  }
  if (offset === 0) print(JSON.stringify({ blob, offset, data: "" }));
  return true;
}
