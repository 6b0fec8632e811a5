import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../", import.meta.url));

export function tempFolder() {
  const path = Deno.makeTempDirSync({ prefix: "postern-test-" });
  return { path, [Symbol.dispose]: () => Deno.removeSync(path, { recursive: true }) };
}

/** Runs this Deno to its end. */
export async function deno(args: string[], options: Deno.CommandOptions = {}) {
  const env = { NO_COLOR: "1", ...options.env };
  const { code, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    cwd: ROOT,
    ...options,
    args,
    env,
  }).output();
  const text = new TextDecoder();
  return { code, stdout: text.decode(stdout), stderr: text.decode(stderr) };
}

/** As `deno`, and throws with the program's complaint if it fails. Returns what it printed. */
export async function denoOk(args: string[], options?: Deno.CommandOptions): Promise<string> {
  const { code, stdout, stderr } = await deno(args, options);
  if (code !== 0) throw new Error(`deno ${args.join(" ")} exited with ${code}\n${stdout}${stderr}`);
  return stdout;
}

/** The real server in a process of its own. Disposing of it is `kill -9`. */
export async function serverProcess(args: string[], denoFlags: string[] = [], checkout = ROOT) {
  const child = new Deno.Command(Deno.execPath(), {
    cwd: checkout,
    args: ["run", "-A", ...denoFlags, "host/cli/mod.ts", "serve", ...args],
    stdout: "piped",
    stderr: "null",
  }).spawn();
  let ended = false;
  const status = child.status.finally(() => ended = true);
  const stop = (signal: Deno.Signal = "SIGKILL") => {
    if (!ended) child.kill(signal);
    return status;
  };
  const reader = child.stdout.getReader();
  const patience = setTimeout(() => reader.cancel(), 60_000);
  const { value } = await reader.read().finally(() => clearTimeout(patience));
  await reader.cancel();
  const url = new TextDecoder().decode(value).match(/http:\S+/)?.[0];
  if (!url) throw new Error(`The server did not start: ${JSON.stringify(await stop())}`);
  const port = new URL(url).port;
  return { url, port, pid: child.pid, stop, [Symbol.asyncDispose]: async () => void await stop() };
}
