import { ABSENT, type Version } from "../../../protocol/document/commit.ts";
import { quote } from "../../../protocol/errors/errors.ts";
import type { Operation } from "../../../protocol/json/patch.ts";
import type { MemoryServer } from "../memory_server.ts";
import { conditionOf, matches } from "./conditions.ts";
import {
  DOCUMENTS,
  type Exchange,
  jsonOf,
  largeBody,
  nameOf,
  notFound,
  SCOPE,
} from "./exchange.ts";
import { commit, read } from "./one_shot.ts";
import type { Route } from "./route.ts";

/** The routes for documents and single items. */
export const DOCUMENT_ROUTES: readonly Route[] = DOCUMENTS.flatMap((
  { noun, phrase, path },
): Route[] => [{
  name: `get${noun}`,
  method: "GET",
  path,
  summary: `Read ${phrase}. Needs READ`,
  query: SCOPE,
  schemas: ({ conditions, value, versioned }) => ({
    headers: { "If-None-Match": conditions["If-None-Match"] },
    responses: {
      200: { description: "Its value", json: value, headers: versioned },
      304: { description: "It has not changed", headers: versioned },
    },
  }),
  async handle(exchange, { server }) {
    const { version, value } = await read(server, exchange, nameOf(exchange));
    if (version === ABSENT) {
      return notFound(`There is no document ${quote(exchange.req.param("id"))}`);
    }
    const headers = { etag: `"${version}"` };
    const unchanged = matches(exchange.req.header("if-none-match"), version);
    return unchanged
      ? new Response(null, { status: 304, headers })
      : Response.json(value, { headers });
  },
}, {
  name: `put${noun}`,
  method: "PUT",
  path,
  summary: `Create or replace ${phrase}. Needs WRITE`,
  query: SCOPE,
  schemas: ({ conditions, value, versioned }) => ({
    headers: conditions,
    json: value,
    responses: { 204: { description: "Written", headers: versioned } },
  }),
  async handle(exchange, { server }) {
    const value = await jsonOf(exchange, largeBody(server.context.settings.limits));
    const version = await write(server, exchange, ["set", [], value]);
    return exchange.body(null, 204, { etag: `"${version}"` });
  },
}, {
  name: `delete${noun}`,
  method: "DELETE",
  path,
  summary: `Delete ${phrase}. Needs WRITE`,
  query: SCOPE,
  schemas: ({ conditions, done }) => ({ headers: conditions, responses: done }),
  async handle(exchange, { server }) {
    await write(server, exchange, ["delete", []]);
    return exchange.body(null, 204);
  },
}]);

async function write(
  server: MemoryServer,
  exchange: Exchange,
  operation: Operation,
): Promise<Version | undefined> {
  const name = nameOf(exchange);
  return await commit(server, exchange, {
    writes: [[name, [operation]]],
    reads: await conditionOf(server, exchange, name),
  });
}
