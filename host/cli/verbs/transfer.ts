import type { Command } from "commander";
import { printResult, say } from "../terminal/output.ts";
import { type ClientFlags, spaceVerb } from "../connection/session.ts";
import type { Counts } from "../transfer/records.ts";

const told = ({ documents, blobs }: Counts): string =>
  `${documents} document${documents === 1 ? "" : "s"} and ${blobs} blob${blobs === 1 ? "" : "s"}`;

export function addTransferVerbs(program: Command): void {
  spaceVerb(program, "export", {
    summary: "print a space's documents, items and blobs as JSON Lines",
    examples: ["export > space.jsonl"],
  }).action(async (flags: ClientFlags) => {
    const { exportSpace } = await import("../transfer/export_space.ts");
    const counts = await exportSpace(flags);
    if (!flags.json) say(`Exported ${told(counts)}.`);
  });

  spaceVerb(program, "import <file>", {
    summary: "write JSON Lines, from a file or with - from stdin, into a space",
    examples: ["import space.jsonl", "import - --overwrite < space.jsonl"],
  })
    .option("--overwrite", "replace documents that exist")
    .action(async (file: string, flags: ClientFlags & { overwrite?: boolean }) => {
      const { importSpace } = await import("../transfer/import_space.ts");
      const counts = await importSpace(file, flags);
      printResult(counts, [`Imported ${told(counts)}.`], flags);
    });
}
