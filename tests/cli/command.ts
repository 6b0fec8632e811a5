import { assertEquals } from "@std/assert";
import { deadline } from "@std/async";
import { createKeyFile } from "../../host/cli/connection/key_file.ts";
import { serve, type ServeOptions } from "../../host/server/mod.ts";
import { PiecesController } from "../../worker.ts";
import { ROOT, tempFolder } from "../support/process.ts";

export const ENTRY = `${ROOT}host/cli/mod.ts`;

export interface RunOptions {
  readonly env?: Record<string, string>;
  readonly cwd?: string;
  readonly stdin?: string;
  /** What to run in place of the command's source under this Deno. */
  readonly program?: string[];
}

/** Collects what a process writes to one of its pipes. */
class Transcript {
  text = "";
  readonly ended: Promise<void>;
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  #grown = Promise.withResolvers<boolean>();

  constructor(stream: ReadableStream<Uint8Array>) {
    this.#reader = stream.getReader();
    this.ended = this.#collect();
  }

  /** Resolves once `pattern` has been written. */
  async shows(pattern: RegExp): Promise<RegExpMatchArray> {
    while (!pattern.test(this.text)) {
      if (!await deadline(this.#grown.promise, 60_000)) {
        throw new Error(`It ended without writing ${pattern}: ${this.text}`);
      }
    }
    return this.text.match(pattern)!;
  }

  close(): Promise<void> {
    return this.#reader.cancel();
  }

  async #collect(): Promise<void> {
    const decoder = new TextDecoder();
    for (let part; !(part = await this.#reader.read()).done;) {
      this.text += decoder.decode(part.value, { stream: true });
      this.#grown.resolve(true);
      this.#grown = Promise.withResolvers();
    }
    this.#grown.resolve(false);
  }
}

/** Starts the real command. Disposing of it kills it, if it still runs. */
export function start(args: string[], { env, cwd, stdin, program }: RunOptions = {}) {
  const [name, ...first] = program ?? [Deno.execPath(), "run", "-A", ENTRY];
  const inherited = Object.entries(Deno.env.toObject()).filter(([name]) =>
    !name.startsWith("POSTERN_")
  );
  const child = new Deno.Command(name, {
    args: [...first, ...args],
    clearEnv: true,
    env: { ...Object.fromEntries(inherited), no_proxy: "127.0.0.1", ...env },
    cwd,
    stdin: stdin === undefined ? "null" : "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const [stdout, stderr] = [new Transcript(child.stdout), new Transcript(child.stderr)];
  const fed = stdin !== undefined && new Blob([stdin]).stream().pipeTo(child.stdin);
  let running = true;
  const status = child.status.finally(() => running = false);
  const ended = Promise.all([status, stdout.ended, stderr.ended, fed])
    .then(([{ code }]) => ({ code, stdout: stdout.text, stderr: stderr.text }));
  const stop = (signal: Deno.Signal = "SIGKILL") => (running && child.kill(signal), ended);
  return { stdout, stderr, ended, stop, [Symbol.asyncDispose]: async () => void await stop() };
}

/** Runs the real command to its end. */
export async function run(args: string[], options?: RunOptions) {
  await using command = start(args, options);
  return await deadline(command.ended, 60_000);
}

/** What a command that must succeed prints, without the last newline. */
export async function ok(args: string[], options?: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await run(args, options);
  assertEquals(code, 0, stderr);
  return stdout.replace(/\n$/, "");
}

/** What a command says that must exit with `expected`, and print no data. */
export async function fails(expected: number, args: string[], options?: RunOptions) {
  const { code, stdout, stderr } = await run(args, options);
  assertEquals({ code, stdout }, { code: expected, stdout: "" }, `${code}: ${stdout}${stderr}`);
  return stderr;
}

/** A server in this process, with a space that Alice owns and Bob can read, and their key files. */
export async function startScene(options: ServeOptions = {}) {
  const folder = tempFolder();
  const server = await serve({ port: 0, store: ":memory:", log() {}, ...options });
  const { url } = server;
  const [hers, his] = ["alice", "bob"].map((name) => `${folder.path}/${name}.key`);
  const [identity, { did: bobsDid }] = [await createKeyFile(hers), await createKeyFile(his)];
  const space = await PiecesController.createSpace({
    url,
    identity,
    grants: { [bobsDid]: "READ" },
  });
  const owner = await PiecesController.initialize({ url, identity, space });
  const env = { POSTERN_URL: url, POSTERN_SPACE: space };
  return {
    server,
    space,
    owner,
    folder: folder.path,
    alice: { did: identity.did, env: { ...env, POSTERN_IDENTITY: hers } },
    bob: { did: bobsDid, env: { ...env, POSTERN_IDENTITY: his } },
    async [Symbol.asyncDispose]() {
      owner.close();
      await server.close();
      folder[Symbol.dispose]();
    },
  };
}
