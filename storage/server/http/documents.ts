import { ABSENT, type Read, type Version } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { ConflictError, quote } from "../../../protocol/errors/errors.ts";
import type { Operation } from "../../../protocol/json/patch.ts";
import type { MemoryServer } from "../memory_server.ts";
import {
  DOCUMENTS,
  type Exchange,
  jsonOf,
  largeBody,
  nameOf,
  notFound,
  type Routes,
} from "./exchange.ts";
import { commit, read } from "./one_shot.ts";
import { onlyParameters } from "./parameters.ts";

/** Adds the routes for documents and single items. */
export function addDocumentRoutes(routes: Routes, server: MemoryServer): void {
  const large = largeBody(server.context.settings.limits);
  const scoped = onlyParameters("scope");

  /** The version that the request's conditions ask the document to have. */
  async function conditionOf(exchange: Exchange, name: DocumentName): Promise<Read[] | undefined> {
    const [match, noneMatch] = ["if-match", "if-none-match"].map((header) =>
      exchange.req.header(header)?.trim()
    );
    if (match === undefined && noneMatch === undefined) return undefined;
    const { version } = await read(server, exchange, name);
    if ((match === undefined || matches(match, version)) && !matches(noneMatch, version)) {
      return [[name, version]];
    }
    throw new ConflictError("The document is not at the version that the request names", {
      outcome: "rejected",
    });
  }

  async function write(exchange: Exchange, operation: Operation): Promise<Version | undefined> {
    const name = nameOf(exchange);
    return await commit(server, exchange, {
      writes: [[name, [operation]]],
      reads: await conditionOf(exchange, name),
    });
  }

  routes.on("GET", DOCUMENTS, scoped, async (exchange) => {
    const { version, value } = await read(server, exchange, nameOf(exchange));
    if (version === ABSENT) {
      return notFound(`There is no document ${quote(exchange.req.param("id"))}`);
    }
    const headers = { etag: `"${version}"` };
    const unchanged = matches(exchange.req.header("if-none-match"), version);
    return unchanged
      ? new Response(null, { status: 304, headers })
      : Response.json(value, { headers });
  });

  routes.on("PUT", DOCUMENTS, scoped, async (exchange) => {
    const version = await write(exchange, ["set", [], await jsonOf(exchange, large)]);
    return exchange.body(null, 204, { etag: `"${version}"` });
  });

  routes.on(
    "DELETE",
    DOCUMENTS,
    scoped,
    (exchange) => write(exchange, ["delete", []]).then(() => exchange.body(null, 204)),
  );
}

/** Whether a list of entity tags names `version`. A proxy may have weakened a tag, and a person unquoted it. */
function matches(tags: string | undefined, version: Version): boolean {
  if (tags === undefined || version === ABSENT) return false;
  return tags.split(",").some((tag) =>
    ["*", version].includes(tag.trim().replace(/^(W\/)?"|"$/g, ""))
  );
}
