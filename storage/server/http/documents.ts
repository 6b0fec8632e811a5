import { firstList } from "../../../protocol/access/access_list.ts";
import { ABSENT, type Read, type Version } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import { ConflictError, quote } from "../../../protocol/errors/errors.ts";
import { Identity } from "../../../protocol/identity/identity.ts";
import { memberOf } from "../../../protocol/json/json.ts";
import { checkOptions } from "../../../protocol/input/options.ts";
import type { Operation } from "../../../protocol/json/patch.ts";
import { createMessage } from "../../../protocol/access/genesis.ts";
import { SLOTS } from "../../../protocol/identity/slots.ts";
import type { MemoryServer } from "../memory_server.ts";
import { NOT_OWNER } from "../../endpoint/refusals.ts";
import { DOCUMENTS, type Exchange, jsonOf, nameOf, notFound, type Routes } from "./exchange.ts";
import { commit, read } from "./one_shot.ts";
import { ask } from "./in_process_connection.ts";

/** Adds the routes for spaces, their documents and single items. */
export function addDocumentRoutes(routes: Routes, server: MemoryServer): void {
  const large = { name: "frameSize", max: server.context.settings.limits.frameSize };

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

  routes.post("/api/spaces", async (exchange) => {
    const { principal } = exchange.get("bearer");
    const body = await jsonOf(exchange, large);
    checkOptions(body, ["grants"], "a new space");
    const request = await createMessage(
      await keyOfOwnSpace(server),
      principal,
      firstList(principal, memberOf(body, "grants")),
    );
    await ask(server, { principal, requests: [request] }, "space/created");
    return exchange.json({ space: request.space }, 201);
  });

  routes.delete(
    "/api/spaces/:space",
    (exchange) =>
      commit(server, exchange, { writes: [], erase: true }).then(() => exchange.body(null, 204)),
  );

  routes.on("GET", DOCUMENTS, async (exchange) => {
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

  routes.on("PUT", DOCUMENTS, async (exchange) => {
    const version = await write(exchange, ["set", [], await jsonOf(exchange, large)]);
    return exchange.body(null, 204, { etag: `"${version}"` });
  });

  routes.on(
    "DELETE",
    DOCUMENTS,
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

/** Where servers share the spaces, a new one must be among this server's. */
async function keyOfOwnSpace({ context: { ownership } }: MemoryServer): Promise<Identity> {
  for (let tries = 0; tries < 8 * SLOTS; tries++) {
    const key = await Identity.generate();
    if (ownership.owns(key.did)) return key;
  }
  throw fromErrorData(NOT_OWNER);
}
