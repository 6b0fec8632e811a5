import type { Command } from "commander";
import type { BlobInfo, CollectOptions, ListedBlob } from "../../../protocol/blobs/listing.ts";
import { parseHash } from "../../../protocol/input/blob_hash.ts";
import { duration, timeText } from "../arguments/times.ts";
import { type ClientFlags, spaceVerb } from "../connection/session.ts";
import { printListing } from "../terminal/listing.ts";
import { printResult, say } from "../terminal/output.ts";
import { withRemoteSpace } from "../transfer/remote.ts";

function lineOf({ hash, size, held, uploadedAt, uploader }: ListedBlob): string {
  const time = uploadedAt === undefined ? "-" : timeText(uploadedAt);
  return [hash, size, held ? "held" : "-", time, uploader ?? "-"].join("  ");
}

const totalOf = (blobs: readonly BlobInfo[]): string =>
  `${blobs.length} (${blobs.reduce((sum, { size }) => sum + size, 0)} bytes)`;

export function addBlobVerbs(program: Command): void {
  const group = program.command("blob").description("list, delete or collect a space's blobs");

  spaceVerb(group, "ls", {
    summary: "list each blob's hash, size, hold, time and uploader, as an OWNER",
    examples: ["blob ls"],
  }).action((flags: ClientFlags) =>
    withRemoteSpace(
      { ...flags, intent: "read" },
      ({ client, space }) =>
        printListing((page) => client.listBlobs(space, page), { json: flags.json, lineOf }),
    )
  );

  spaceVerb(group, "delete <hash>", { summary: "delete a blob", examples: ['blob delete "$HASH"'] })
    .option("--force", "as an OWNER, even if a piece holds it or others have uploaded it too")
    .action(async (given: string, flags: ClientFlags & { force?: boolean }) => {
      const hash = parseHash(given);
      await withRemoteSpace(
        { ...flags, intent: "write" },
        ({ blobs, space, signal }) => blobs.delete(space, hash, { force: flags.force, signal }),
      );
    });

  spaceVerb(group, "collect", {
    summary: "delete the blobs that no piece holds and no document names, as an OWNER",
    examples: ["blob collect", "blob collect --all --dry-run --grace 7d"],
  })
    .option("--all", "writers' uploads too: only if hashes are kept in their blob's own space")
    .option("--dry-run", "delete nothing, and print what would be deleted")
    .option("--grace <duration>", "leave uploads that are newer than this (default: 1d)", duration)
    .action(async (flags: ClientFlags & CollectOptions) => {
      const { all, dryRun, grace } = flags;
      const { collected, spared } = await withRemoteSpace(
        { ...flags, intent: dryRun ? "read" : "write" },
        ({ client, space }) => client.collectBlobs(space, { all, dryRun, grace }),
      );
      printResult({ collected, spared }, collected.map(({ hash }) => hash), flags);
      if (flags.json) return;
      say(`Blobs that ${dryRun ? "would be" : "were"} deleted: ${totalOf(collected)}.`);
      if (spared.length > 0) say(`Unused here, and deleted only with --all: ${totalOf(spared)}.`);
    });
}
