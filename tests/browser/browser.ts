import {
  type Browser,
  type BrowserContextOptions,
  chromium,
  type Locator,
  type Page,
} from "playwright-core";
import { servePage } from "../../examples/rooms/serve_page.ts";
import { serve, type ServeOptions } from "../../host/server/mod.ts";
import { tempFolder } from "../support/process.ts";
import { findChromium } from "./find_chromium.ts";

/** Playwright's own timers and sockets outlive a test. */
export const UNSANITIZED = { sanitizeOps: false, sanitizeResources: false };

/** A real server on a file, and Chromium once a page is opened. */
export async function stage(options: ServeOptions = {}) {
  const stack = new AsyncDisposableStack();
  const settings = { store: `${stack.use(tempFolder()).path}/store.db`, log() {}, ...options };
  let server = await serve({ ...settings, port: 0 });
  stack.defer(() => server.close());
  let launching: Promise<Browser> | undefined;
  stack.defer(async () => await (await launching)?.close());
  return {
    url: server.url,
    stats: () => server.stats,
    stopServer: () => server.close(),
    startServer: async () => void (server = await serve({ ...settings, port: server.port })),
    /** Serves a folder that has a `page.ts` and a `worker.ts`. Returns its URL. */
    async host(folder: string): Promise<string> {
      const { addr } = stack.use(await servePage(folder, { port: 0, serverUrl: server.url }));
      return `http://127.0.0.1:${addr.port}/`;
    },
    /** A page in a profile of its own. `errors` collects what it throws and logs as errors. */
    async open(url: string, context?: BrowserContextOptions): Promise<Page & { errors: string[] }> {
      const browser = await (launching ??= chromium.launch({ executablePath: findChromium() }));
      const page = await browser.newPage(context);
      const errors: string[] = [];
      page.setDefaultTimeout(20_000);
      page.on("pageerror", ({ message }) => errors.push(message));
      page.on(
        "console",
        (line) =>
          line.type() === "error" && !line.text().includes("WebSocket") && errors.push(line.text()),
      );
      await page.goto(url);
      return Object.assign(page, { errors });
    },
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

/** Presses a placeholder's button and waits for that retry, however many settled before it. */
export async function retryAndSettle(within: Page | Locator): Promise<void> {
  const count = "data-space-access-retries";
  const idle = within.locator(".postern-placeholder:not([aria-busy])");
  const before = Number(await idle.getAttribute(count));
  await idle.getByRole("button", { name: "Retry" }).press("Enter");
  await within.locator(`[${count}="${before + 1}"]`).waitFor();
}
