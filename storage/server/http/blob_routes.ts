import { parseHash } from "../../../protocol/blob_hash.ts";
import type { MemoryServer } from "../memory_server.ts";
import { callerOf, notFound, type Routes } from "./exchange.ts";
import type { Transfers } from "./transfers.ts";
import { ask } from "./visit.ts";

const BLOBS = "/api/spaces/:space/blobs";

export function addBlobRoutes(routes: Routes, server: MemoryServer, transfers: Transfers): void {
  routes.post(BLOBS, async (exchange) => {
    const caller = callerOf(exchange);
    const { raw } = exchange.req;
    const end = transfers.begin(caller.principal);
    try {
      // A visit makes a home space that does not exist yet.
      if (caller.space === caller.principal) {
        await ask(server, { ...caller, requests: [] }, "synced");
      }
      // Not cancelled on a refusal, since that would cut the connection before the reason is sent.
      const body = (raw.body ?? new Blob().stream()).values({ preventCancel: true });
      return exchange.json(
        await server.blobs.put(caller, body, Number(raw.headers.get("content-length"))),
        201,
      );
    } finally {
      end();
    }
  });

  routes.get(`${BLOBS}/:hash`, async (exchange) => {
    const caller = callerOf(exchange);
    const hash = parseHash(exchange.req.param("hash"));
    const blob = await server.blobs.get(caller, hash);
    if (!blob) return notFound(`The space has no blob ${hash}`);
    const headers = {
      "content-type": "application/octet-stream",
      "content-disposition": "attachment",
      "content-length": `${blob.size}`,
    };
    if (exchange.req.method === "HEAD") return new Response(null, { headers });
    exchange.env.outgoing.once("close", transfers.begin(caller.principal));
    const chunks = blob.chunks[Symbol.asyncIterator]();
    const body = new ReadableStream({
      async pull(controller) {
        // A refusal can't be told any more. Cutting the connection shows that the body is not whole.
        const next = await chunks.next().catch(() => void exchange.env.outgoing.destroy());
        if (!next || next.done) controller.close();
        else controller.enqueue(next.value);
      },
    });
    return new Response(body, { headers });
  });

  routes.delete(`${BLOBS}/:hash`, async (exchange) => {
    await server.blobs.delete(callerOf(exchange), parseHash(exchange.req.param("hash")));
    return exchange.body(null, 204);
  });
}
