// The mirror example, installed beside the tarball and run by Node.
import { deadline } from "@std/async";
import { cpSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as delay } from "node:timers/promises";
import { createKeyFile } from "../../host/cli/connection/key_file.ts";
import type { DID } from "../../mod.ts";
import { ROOT } from "../support/process.ts";
import { appWithTarball, runOk, runtimePath } from "../support/tarball.ts";

export const node = await runtimePath();
export const app = await appWithTarball();
Deno.test.afterAll(() => app[Symbol.dispose]());
cpSync(`${ROOT}examples/mirror`, app.path, { recursive: true });

const KEY = "job.key";
export const identity = await createKeyFile(`${app.path}/${KEY}`);

export const soon = <T>(promise: Promise<T>): Promise<T> => deadline(promise, 60_000);

/** A job and its index. Disposing of it is `kill -9`. */
export class Job implements AsyncDisposable {
  /** All that its runs that have ended wrote to stderr. */
  complaints = "";
  readonly #args: string[];
  #run: { child: Deno.ChildProcess; ended: Promise<number> } | undefined;

  constructor(url: string, space: DID, readonly file = `${crypto.randomUUID()}.db`) {
    this.#args = ["--no-warnings", "follow.ts", file, url, space, KEY];
    this.start();
  }

  start(): void {
    const options = { args: this.#args, cwd: app.path, stdout: "null", stderr: "piped" } as const;
    const child = new Deno.Command(node, options).spawn();
    const ended = child.output().then(({ code, stderr }) => {
      this.complaints += new TextDecoder().decode(stderr);
      this.#run = undefined;
      return code;
    });
    this.#run = { child, ended };
  }

  /** Resolves with its exit code. Ask while it runs. */
  ended(): Promise<number> {
    return soon(this.#run!.ended);
  }

  async kill(): Promise<void> {
    this.#run?.child.kill("SIGKILL");
    await this.#run?.ended;
  }

  /** The text of each document in the index, by its space and name. A row that only one table has shows as null. */
  read(): Map<string, string> {
    using db = new DatabaseSync(`${app.path}/${this.file}`, { readOnly: true, timeout: 5_000 });
    const rows = db.prepare(
      "SELECT space || ' ' || name AS place, text FROM words FULL JOIN documents ON row = words.rowid",
    ).all();
    return new Map(rows.map(({ place, text }) => [place as string, text as string]));
  }

  async search(...words: string[]): Promise<{ id: string; excerpt: string }[]> {
    const printed = await runOk([node, "search.ts", this.file, ...words], { cwd: app.path });
    return printed.split("\n").filter(Boolean).map((line) => JSON.parse(line));
  }

  /** Resolves once the index has committed a document with this text. Another process's file gives no event. */
  async has(text: string): Promise<void> {
    let problem: unknown;
    for (let tries = 0; tries < 1_200 && this.#run; tries++, await delay(50)) {
      try {
        if (this.read().values().some((found) => found === text)) return;
      } catch (error) {
        problem = error;
      }
    }
    throw new Error(`The index never had "${text}". ${this.complaints}`, { cause: problem });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.kill();
  }
}
