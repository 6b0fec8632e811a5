import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import { parseHash } from "../../../protocol/input/blob_hash.ts";
import type { Caller } from "../blobs/uploads.ts";
import type { MemoryServer } from "../memory_server.ts";
import { bodyOf } from "./body.ts";
import { callerOf, type Exchange, notFound, type Routes, whenClosed } from "./exchange.ts";
import type { Transfers } from "./transfers.ts";
import { ensureHome } from "./one_shot.ts";
import { NO_PARAMETERS, onlyParameters } from "./parameters.ts";

const BLOBS = "/api/spaces/:space/blobs";

export function addBlobRoutes(routes: Routes, server: MemoryServer, transfers: Transfers): void {
  /** The caller, once their home space exists, if that is the space that they name. */
  async function arrive(exchange: Exchange): Promise<Caller> {
    const caller = callerOf(exchange);
    await ensureHome(server, caller);
    return caller;
  }

  routes.post(BLOBS, onlyParameters("piece"), async (exchange) => {
    const caller = await arrive(exchange);
    const declaredSize = Number(exchange.req.header("content-length") ?? 0);
    const piece = exchange.req.query("piece");
    const end = transfers.begin(caller.principal);
    const stored = server.blobs.put(caller, bodyOf(exchange.env.incoming), { declaredSize, piece });
    return exchange.json(await stored.finally(end), 201);
  });

  routes.get(`${BLOBS}/:hash`, NO_PARAMETERS, async (exchange) => {
    const caller = await arrive(exchange);
    const hash = parseHash(exchange.req.param("hash"));
    const blob = await server.blobs.get(caller, hash);
    if (!blob) return notFound(`The space has no blob ${hash}`);
    const headers = {
      "content-type": "application/octet-stream",
      "content-disposition": "attachment",
      "content-length": `${blob.size}`,
    };
    if (exchange.req.method === "HEAD") return new Response(null, { headers });
    whenClosed(exchange, transfers.begin(caller.principal));
    if (blob.content instanceof Uint8Array) {
      return new Response(blob.content as Uint8Array<ArrayBuffer>, { headers });
    }
    const chunks = blob.content[Symbol.asyncIterator]();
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

  routes.delete(`${BLOBS}/:hash`, onlyParameters("force"), async (exchange) => {
    const force = exchange.req.query("force") ?? "false";
    if (force !== "true" && force !== "false") {
      throw new ValidationError(`force must be true or false: got ${quote(force)}`, {
        code: "option",
      });
    }
    const hash = parseHash(exchange.req.param("hash"));
    await server.blobs.delete(await arrive(exchange), hash, { force: force === "true" });
    return exchange.body(null, 204);
  });
}
