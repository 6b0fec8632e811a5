// Chromium runs here without a driver, since a debugger that is attached slows a worker's start.
import { findChromium } from "../../tests/browser/find_chromium.ts";
import { tempFolder } from "../../tests/support/process.ts";
import type { Bundle } from "./bundle.ts";

/** Runs an entry, reports its first `performance.measure`, and starts again if it is told to. */
const harness = (main: string): string =>
  `<!doctype html><link rel="icon" href="data:,"><body><script type="module">
  new PerformanceObserver(async (list, observer) => {
    observer.disconnect();
    const { ok } = await fetch("/report", { method: "POST", body: list.getEntries()[0].duration });
    if (ok) setTimeout(() => location.reload(), 50);
  }).observe({ type: "measure" });
  import("/page/${main}");
</script>`;

/** The browser is still starting during these. */
const WARM_UP = 8;
const SAMPLES = 15;
const PATIENCE = 60_000;

/** Loads a page again and again, with nothing cached, and returns what it measured each time. */
export async function timeInChromium(
  bundles: { readonly page: Bundle; readonly worker: Bundle },
  query: Record<string, string> = {},
): Promise<number[]> {
  const samples: number[] = [];
  const done = Promise.withResolvers<void>();
  const send = (text: string, type: string) =>
    new Response(text, { headers: { "content-type": type, "cache-control": "no-store" } });
  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    async (request) => {
      const { pathname } = new URL(request.url);
      if (pathname === "/") return send(harness(bundles.page.main), "text/html");
      if (pathname === "/report") {
        if (samples.push(Number(await request.text())) < WARM_UP + SAMPLES) return new Response();
        done.resolve();
        return new Response(null, { status: 410 });
      }
      const [, side, name] = pathname.split("/");
      const text = bundles[side as keyof typeof bundles]?.whole.get(name);
      if (text !== undefined) return send(text, "text/javascript");
      done.reject(new Error(`The page asked for ${pathname}, which is in neither bundle`));
      return new Response(null, { status: 404 });
    },
  );
  using profile = tempFolder();
  const url = `http://127.0.0.1:${server.addr.port}/?${new URLSearchParams(query)}`;
  const browser = new Deno.Command(findChromium(), {
    args: [
      "--headless",
      "--no-sandbox",
      "--no-first-run",
      "--disable-gpu",
      "--disable-background-networking",
      "--disable-component-update",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      `--user-data-dir=${profile.path}`,
      url,
    ],
    detached: true,
    stdout: "null",
    stderr: "null",
  }).spawn();
  const timer = setTimeout(() => done.reject(new Error("The page showed no value")), PATIENCE);
  await done.promise.finally(() => {
    clearTimeout(timer);
    // The browser leads a group of its own, whose other processes would go on writing to the profile.
    Deno.kill(-browser.pid, "SIGKILL");
    return browser.status;
  });
  return samples.slice(WARM_UP);
}
