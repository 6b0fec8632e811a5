import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * A folder that `fill` makes once, and that later runs find in the system's temporary folder. It is
 * made anew when the generator changes, or the module `maker`.
 */
export async function cachedFolder(
  maker: string,
  fill: (folder: string) => void | Promise<void>,
): Promise<string> {
  const hash = createHash("sha256");
  for (const file of [maker, "./text.ts", "./issues.ts"]) {
    hash.update(Deno.readFileSync(new URL(file, import.meta.url)));
  }
  const folder = join(tmpdir(), `postern-lists-${hash.digest("hex").slice(0, 12)}`);
  if (existsSync(folder)) return folder;
  console.error(`Making ${folder}, which later runs will use`);
  // The folder gets its name only when it is whole.
  const draft = Deno.makeTempDirSync({ prefix: "postern-lists-draft-" });
  try {
    await fill(draft);
    if (!existsSync(folder)) Deno.renameSync(draft, folder);
  } finally {
    if (existsSync(draft)) Deno.removeSync(draft, { recursive: true });
  }
  return folder;
}
