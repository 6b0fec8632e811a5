// A browser in a process of its own, which a test can kill. Its page asks a loopback server for each
// step, so Firefox needs no driver.
import { findChromium } from "./find_chromium.ts";

export type BrowserName = "Chromium" | "Firefox";

const STEP_PATIENCE = 30_000;

/** Firefox sends whatever is not for loopback to a proxy. Here that is the test's own server, which refuses it. */
const firefoxPreferences = (port: number) =>
  Object.entries({
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": port,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": port,
    "network.proxy.failover_direct": false,
    "network.proxy.allow_bypass": false,
    "network.dns.disabled": true,
    "browser.sessionstore.resume_from_crash": false,
    "toolkit.startup.max_resumed_crashes": -1,
    "datareporting.policy.dataSubmissionEnabled": false,
  }).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`).join("");

function commandFor(name: BrowserName, profile: string, port: number): string[] {
  if (name === "Firefox") {
    Deno.writeTextFileSync(`${profile}/user.js`, firefoxPreferences(port));
    const program = Deno.env.get("FIREFOX") ?? "firefox-esr";
    return [program, "--headless", "--no-remote", "--profile", profile];
  }
  return [
    findChromium(),
    "--headless",
    "--no-sandbox",
    "--no-first-run",
    "--disable-background-networking",
    `--proxy-server=127.0.0.1:${port}`,
    "--remote-debugging-port=0",
    `--user-data-dir=${profile}`,
  ];
}

/** Opens `offline_page` at `url`, with the profile in the folder `profile`. Disposing of it is `kill -9`. */
export function browserProcess(
  name: BrowserName,
  { url, profile }: { url: string; profile: string },
) {
  type Report = { result: { value?: unknown; error?: string }; reply(step: string): void };
  let report = Promise.withResolvers<Report>();
  const path = `/${crypto.randomUUID()}`;
  const stopped = new AbortController();
  const driver = Deno.serve(
    { hostname: "127.0.0.1", port: 0, signal: stopped.signal, onListen() {} },
    async (request) => {
      if (!request.url.endsWith(path)) return new Response(null, { status: 403 });
      const result = await request.json();
      const step = await new Promise<string>((reply) => report.resolve({ result, reply }));
      return new Response(step, { headers: { "access-control-allow-origin": "*" } });
    },
  );
  const { port } = driver.addr;
  const [program, ...args] = commandFor(name, profile, port);
  const child = new Deno.Command(program, {
    args: [...args, `${url}?driver=http://127.0.0.1:${port}${path}`],
    env: { HOME: profile },
    detached: true,
    stdout: "null",
    stderr: "null",
  }).spawn();
  const nextReport = (step: string) => {
    const { promise, reject } = report;
    const timer = setTimeout(reject, STEP_PATIENCE, new Error(`${name} is stuck at ${step}`));
    return promise.finally(() => clearTimeout(timer));
  };
  return {
    /** Evaluates an expression in the page, and gives its awaited value as JSON has it. */
    async evaluate<T = unknown>(step: string): Promise<T> {
      const { reply } = await nextReport("its start");
      report = Promise.withResolvers();
      reply(step);
      const { result } = await nextReport(step);
      if (result.error) throw new Error(`${step} failed in ${name}: ${result.error}`);
      return result.value as T;
    },
    /** Where Chromium takes DevTools connections, once the page has answered. */
    devToolsUrl: () =>
      `http://127.0.0.1:${Deno.readTextFileSync(`${profile}/DevToolsActivePort`).split("\n")[0]}`,
    async [Symbol.asyncDispose]() {
      // The browser leads a group of its own, which has the processes of its pages and its storage.
      Deno.kill(-child.pid, "SIGKILL");
      await child.status;
      report.promise.then(({ reply }) => reply(""), () => {});
      stopped.abort();
    },
  };
}
