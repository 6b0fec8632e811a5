import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, posix } from "node:path";

/** The unpacked tarball. Files are named by their paths in it. */
export class PackageFolder {
  constructor(readonly path: string) {}

  read(file: string): string {
    return readFileSync(`${this.path}/${file}`, "utf8");
  }

  write(file: string, text: string, mode?: number): void {
    mkdirSync(dirname(`${this.path}/${file}`), { recursive: true });
    writeFileSync(`${this.path}/${file}`, text, { mode });
  }

  /** Throws if `change` changes nothing, since the source must then have moved on. */
  edit(file: string, change: (text: string) => string): void {
    const text = this.read(file);
    const changed = change(text);
    if (changed === text) throw new Error(`Found nothing to change in ${file}`);
    this.write(file, changed);
  }

  modules(): string[] {
    return readdirSync(this.path, { recursive: true, encoding: "utf8" })
      .filter((file) => file.endsWith(".js"))
      .map((file) => file.replaceAll("\\", "/"));
  }
}

/** The specifier with which the module `from` imports the file `to`. */
export function specifier(from: string, to: string): string {
  return posix.relative(posix.dirname(from), to).replace(/^(?!\.)/, "./");
}
