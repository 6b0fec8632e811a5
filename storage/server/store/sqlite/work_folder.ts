import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { lockStore } from "./file.ts";

const PREFIX = ".postern-unfinished-";

/**
 * A hidden folder beside `destination`, in which a file is made before it takes that name. A lock shows
 * that it is in use, so the next job in the same place can remove one that a killed process left.
 */
export function workFolder(destination: string): Disposable & { readonly file: string } {
  const parent = dirname(destination);
  for (const name of readdirSync(parent)) {
    if (name.startsWith(PREFIX)) removeIfAbandoned(join(parent, name));
  }
  using stack = new DisposableStack();
  const folder = stack.adopt(mkdtempSync(join(parent, PREFIX)), remove);
  const file = fileIn(folder);
  stack.use(lockStore(file));
  const owned = stack.move();
  return { file, [Symbol.dispose]: () => owned.dispose() };
}

const fileIn = (folder: string): string => join(folder, "copy");
const remove = (folder: string): void => rmSync(folder, { recursive: true, force: true });

function removeIfAbandoned(folder: string): void {
  try {
    lockStore(fileIn(folder))![Symbol.dispose]();
    remove(folder);
  } catch {
    // It is in use, or another user's.
  }
}
