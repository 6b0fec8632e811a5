import { fstatSync, readSync } from "node:fs";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { badInput } from "../terminal/exit.ts";
import { encodingOf, fileProblem } from "../terminal/input.ts";

/** Characters. It is past any document that a server takes by default, however that is escaped. */
const LONGEST = 2 ** 26;
const BLOCK = 2 ** 16;

/** A file, or a part of one. */
export interface Lines {
  readonly name: string;
  /** The lines that are not blank, with their numbers. Only one reading may be under way. */
  lines(): Generator<[number, string]>;
}

/** A file that can be read more than once. */
export interface LineFile extends Lines, Disposable {}

/** Opens a path, or `-` for stdin. What can be read only once is first copied to a temporary file. */
export async function openLines(path: string): Promise<LineFile> {
  const name = path === "-" ? "stdin" : path;
  try {
    const given = path === "-" ? undefined : await open(path);
    const isFile = given && (await given.stat()).isFile();
    const file = isFile ? given : await spool(given?.createReadStream() ?? process.stdin);
    const opened = stampOf(file);
    const lines = function* () {
      yield* linesOf(file, name);
      if (stampOf(file) !== opened) throw badInput(`${name} changed while it was being read`);
    };
    return { name, lines, [Symbol.dispose]: () => void file.close() };
  } catch (error) {
    throw badInput(`Can't read ${name}: ${fileProblem(error)}`);
  }
}

function stampOf(file: FileHandle): string {
  const { size, mtimeMs } = fstatSync(file.fd);
  return `${size} ${mtimeMs}`;
}

async function spool(source: AsyncIterable<Uint8Array>): Promise<FileHandle> {
  const path = join(tmpdir(), `postern-import-${crypto.randomUUID()}`);
  const file = await open(path, "wx+", 0o600);
  // Without a name, no copy is left behind however the command ends.
  await unlink(path);
  for await (const chunk of source) await file.writeFile(chunk);
  return file;
}

function* linesOf(file: FileHandle, name: string): Generator<[number, string]> {
  const block = new Uint8Array(BLOCK);
  let decoder: TextDecoder | undefined;
  let [number, rest] = [1, ""];
  for (let at = 0, size = -1; size !== 0; at += size) {
    size = readSync(file.fd, block, 0, BLOCK, at);
    decoder ??= new TextDecoder(encodingOf(block), { fatal: true });
    let text: string;
    try {
      text = size === 0
        ? `${decoder.decode()}\n`
        : decoder.decode(block.subarray(0, size), { stream: true });
    } catch {
      const lenient = new TextDecoder(decoder.encoding).decode(block.subarray(4, size));
      const line = number + lenient.split("\ufffd")[0].split("\n").length - 1;
      throw badInput(
        `Can't read ${name}: near line ${line} it is not ${decoder.encoding.toUpperCase()} text`,
      );
    }
    const parts = text.split("\n");
    parts[0] = rest + parts[0];
    rest = parts.pop()!;
    for (const line of parts) {
      // Files that were joined have a byte-order mark each, which this drops too.
      if (line.trim()) yield [number, line.replace(/^\ufeff/, "")];
      number++;
    }
    if (rest.length > LONGEST) {
      throw badInput(`Line ${number} of ${name} is longer than ${LONGEST} characters`);
    }
  }
}
