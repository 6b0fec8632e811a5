import { batches, idOf, item } from "./items.ts";

async function bundle(entry: string, config: string): Promise<Uint8Array<ArrayBuffer>> {
  const [entryPath, configPath] = [entry, config].map((path) => `${import.meta.dirname}/${path}`);
  const args = ["bundle", "-q", "--minify", "--platform=browser", "-c", configPath, entryPath];
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return stdout;
}

/** What Replicache's server would answer a first pull with. */
function pullAnswer(count: number): string {
  const patch = batches(count).flat().map((n) => ({
    op: "put",
    key: `items/${idOf(n)}`,
    value: item(n),
  }));
  return JSON.stringify({ cookie: 1, lastMutationIDChanges: {}, patch });
}

/** Serves `/postern` and `/replicache` on loopback, and the pulls of `counts` items. */
export async function serveSite(counts: number[]): Promise<Deno.HttpServer<Deno.NetAddr>> {
  const [postern, worker, replicache] = await Promise.all([
    bundle("page.ts", "../../deno.json"),
    bundle("worker.ts", "../../deno.json"),
    bundle("../peers/replicache_page.ts", "../peers/deno.json"),
  ]);
  const scripts = new Map(Object.entries({ postern, worker, replicache }));
  const pulls = new Map(counts.map((count) => [`${count}`, pullAnswer(count)]));
  return Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const { pathname, searchParams } = new URL(request.url);
    const [name, extension] = pathname.slice(1).split(".");
    if (name === "pull") return new Response(pulls.get(searchParams.get("count")!));
    if (!scripts.has(name)) return new Response(null, { status: 404 });
    const [body, type] = extension ? [scripts.get(name), "text/javascript"] : [
      `<link rel="icon" href="data:,"><script type="module" src="${name}.js"></script>`,
      "text/html",
    ];
    return new Response(body, {
      headers: { "content-type": type, "cache-control": "max-age=600" },
    });
  });
}
