import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export function findChromium(): string {
  const onPath = Deno.env.get("PATH")!.split(delimiter)
    .flatMap((folder) =>
      ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name))
    );
  const path = Deno.env.get("CHROMIUM") ?? onPath.find(existsSync);
  if (!path) throw new Error("Chromium was not found: put it on PATH, or set CHROMIUM to its path");
  return path;
}
