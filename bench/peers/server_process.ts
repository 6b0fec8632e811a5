import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export type Order =
  | "drop"
  | "shut"
  | "redialed"
  | "open"
  | "restart"
  | "bytes"
  | "usage"
  | "memory";

const here = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

/** One system's server, in a process of its own. `server_main.ts` has the orders. */
export class ServerProcess implements AsyncDisposable {
  readonly #name: string;
  readonly #folder = Deno.makeTempDirSync({ prefix: "postern-bench-" });
  #child!: ReturnType<typeof spawn>;
  #lines!: AsyncIterator<string>;
  #port = 0;

  private constructor(name: string) {
    this.#name = name;
  }

  static async start(name: string): Promise<ServerProcess> {
    const server = new ServerProcess(name);
    await server.#spawn("open");
    return server;
  }

  /** For clients that are to be left alone. */
  get url(): string {
    return `ws://127.0.0.1:${this.#port}/steady`;
  }

  /** For clients that `drop` and the gate apply to. */
  get droppedUrl(): string {
    return `ws://127.0.0.1:${this.#port}/dropped`;
  }

  async order<T = void>(order: Order): Promise<T> {
    this.#child.stdin!.write(`${order}\n`);
    return JSON.parse((await this.#lines.next()).value);
  }

  /** Kills the process, and starts another on the same store and port with its gate shut. */
  async respawn(): Promise<void> {
    this.#child.kill("SIGKILL");
    await once(this.#child, "close");
    await this.#spawn("shut");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // A clean exit, so that a profiler which `SERVER_FLAGS` turned on can write its report.
    this.#child.stdin!.end();
    await once(this.#child, "close");
    await Deno.remove(this.#folder, { recursive: true });
  }

  async #spawn(gate: string): Promise<void> {
    const extra = Deno.env.get("SERVER_FLAGS")?.split(" ") ?? [];
    const flags = ["run", "-A", "--v8-flags=--expose-gc", ...extra, "--config", here("deno.json")];
    const args = [
      ...flags,
      here("server_main.ts"),
      this.#name,
      this.#folder,
      `${this.#port}`,
      gate,
    ];
    this.#child = spawn(Deno.execPath(), args, { stdio: ["pipe", "pipe", "inherit"] });
    this.#lines = createInterface({ input: this.#child.stdout! })[Symbol.asyncIterator]();
    this.#port = Number((await this.#lines.next()).value);
    if (!this.#port) throw new Error(`The ${this.#name} server did not start`);
  }
}
