import { createHash } from "node:crypto";
import * as z from "zod/mini";
import { keyWasReused } from "../../../protocol/document/idempotency.ts";
import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import { parseHash } from "../../../protocol/input/blob_hash.ts";
import type { Caller } from "../blobs/uploads.ts";
import { described } from "../calls/route_description.ts";
import type { MemoryServer } from "../memory_server.ts";
import { bodyOf } from "./body.ts";
import { callerOf, type Exchange, notFound, SPACE, whenClosed } from "./exchange.ts";
import { actOnce } from "./act_once.ts";
import { ensureHome } from "./one_shot.ts";
import type { Route } from "./route.ts";

const BLOBS = `${SPACE}/blobs`;

export const BLOB_ROUTES: readonly Route[] = [{
  name: "uploadBlob",
  method: "POST",
  path: BLOBS,
  summary: "Upload a blob. Needs WRITE, or a piece that takes readers' uploads",
  query: { piece: described(z.string(), "The piece for which a reader uploads") },
  schemas: ({ blob, bytes }) => ({
    content: { "application/octet-stream": bytes },
    responses: { 201: { description: "Stored", json: blob } },
  }),
  async handle(exchange, { server, transfers }) {
    const caller = await arrive(server, exchange);
    const declaredSize = Number(exchange.req.header("content-length") ?? 0);
    const piece = exchange.req.query("piece");
    const end = transfers.begin(caller.principal);
    const body = bodyOf(exchange.env.incoming);
    const stored = actOnce(server, exchange, {
      caller,
      act: () => server.blobs.put(caller, body, { declaredSize, piece }),
      checkRepeat: (first) => checkSameBytes(body, first),
    });
    return exchange.json(await stored.finally(end), 201);
  },
}, {
  name: "getBlob",
  method: "GET",
  path: `${BLOBS}/:hash`,
  summary: "Download a blob. Needs READ",
  schemas: ({ bytes }) => ({
    responses: {
      200: { description: "Its content", content: { "application/octet-stream": bytes } },
    },
  }),
  async handle(exchange, { server, transfers }) {
    const caller = await arrive(server, exchange);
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
  },
}, {
  name: "deleteBlob",
  method: "DELETE",
  path: `${BLOBS}/:hash`,
  summary: "Delete a blob. Needs its uploader, or OWNER",
  query: { force: described(z.boolean(), "Also if a piece holds it. Needs OWNER") },
  schemas: ({ done }) => ({ responses: done }),
  async handle(exchange, { server }) {
    const force = exchange.req.query("force") ?? "false";
    if (force !== "true" && force !== "false") {
      throw new ValidationError(`force must be true or false: got ${quote(force)}`, {
        code: "option",
      });
    }
    const hash = parseHash(exchange.req.param("hash"));
    const caller = await arrive(server, exchange);
    const act = () => server.blobs.delete(caller, hash, { force: force === "true" });
    await actOnce(server, exchange, { caller, act });
    return exchange.body(null, 204);
  },
}];

/** The caller, once their home space exists, if that is the space that they name. */
async function arrive(server: MemoryServer, exchange: Exchange): Promise<Caller> {
  const caller = callerOf(exchange);
  await ensureHome(server, caller);
  return caller;
}

/** Throws unless the repeat of an upload has the bytes of the first. It reads no more than those. */
async function checkSameBytes(
  body: AsyncIterable<Uint8Array>,
  first: { hash: string; size: number },
): Promise<void> {
  const digest = createHash("sha256");
  let size = 0;
  for await (const part of body) {
    if ((size += part.length) > first.size) throw keyWasReused();
    digest.update(part);
  }
  if (digest.digest("hex") !== first.hash) throw keyWasReused();
}
