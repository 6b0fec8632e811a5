import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { gzipSync } from "node:zlib";
import { denoOk, tempFolder } from "../../tests/support/process.ts";

export const PAGE = "bench/startup/page.ts";
export const WORKER = "worker/main.ts";

/** The text of scripts, by their file names. */
export type Scripts = ReadonlyMap<string, string>;

export interface Bundle {
  /** The entry's file name. */
  readonly main: string;
  readonly whole: Scripts;
  /** The entry and every chunk that it imports statically. */
  readonly firstLoad: Scripts;
}

const STATIC_IMPORT = /\b(?:from|import)\s*"\.\/([^"]+)"/g;

/** Bundles an entry for browsers, minified and with code splitting. Its path is from the root. */
export async function bundle(entry: string): Promise<Bundle> {
  using folder = tempFolder();
  const flags = ["--quiet", "--platform=browser", "--minify", "--code-splitting"];
  await denoOk(["bundle", ...flags, "--outdir", folder.path, entry]);
  const whole = new Map(
    readdirSync(folder.path).map((name) => [name, readFileSync(`${folder.path}/${name}`, "utf8")]),
  );
  const main = basename(entry).replace(/\.ts$/, ".js");
  const firstLoad = new Map([[main, whole.get(main)!]]);
  for (const text of firstLoad.values()) {
    for (const [, name] of text.matchAll(STATIC_IMPORT)) firstLoad.set(name, whole.get(name)!);
  }
  return { main, whole, firstLoad };
}

/** The KB that a browser downloads for `scripts`, each gzipped by itself. */
export function gzippedKB(scripts: Scripts): number {
  const bytes = scripts.values().reduce(
    (sum, text) => sum + gzipSync(text, { level: 9 }).length,
    0,
  );
  return bytes / 1_000;
}
