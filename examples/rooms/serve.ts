// `deno task app [port]` builds the rooms app, and serves it beside a Postern server.
import { serve } from "@postern/runtime/server";
import { servePage } from "./serve_page.ts";

const port = Number(Deno.args[0] ?? 8080);
const server = await serve({ port: port && port + 1, store: Deno.args[1] ?? "rooms.db", log() {} });
const page = await servePage(import.meta.dirname!, { port, serverUrl: server.url });
console.log(`Open http://127.0.0.1:${page.addr.port}`);
