// The routes that change a part of a document or an item.
import type { StandardPatch } from "../../../protocol/document/commit.ts";
import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import { checkStandardPatch, placeholderFor } from "../patches/standard_patches.ts";
import { conditionOf } from "./conditions.ts";
import { DOCUMENTS, failure, jsonOf, largeBody, nameOf, SCOPE } from "./exchange.ts";
import { commit } from "./one_shot.ts";
import type { Route } from "./route.ts";

const MERGE_PATCH = "application/merge-patch+json";
const JSON_PATCH = "application/json-patch+json";

export const PATCH_ROUTES: readonly Route[] = DOCUMENTS.map(({ noun, phrase, path }) => ({
  name: `patch${noun}`,
  method: "PATCH",
  path,
  summary: `Change a part of ${phrase}. Needs WRITE`,
  query: SCOPE,
  schemas: ({ conditions, jsonPatch, mergePatch, versioned }) => ({
    headers: conditions,
    content: { [MERGE_PATCH]: mergePatch, [JSON_PATCH]: jsonPatch },
    responses: { 204: { description: "All of the patch was applied", headers: versioned } },
  }),
  async handle(exchange, { server }) {
    const type = exchange.req.header("content-type")?.split(";", 1)[0].trim().toLowerCase();
    if (type !== MERGE_PATCH && type !== JSON_PATCH) return unsupported(type);
    const name = nameOf(exchange);
    const body = await jsonOf(exchange, largeBody(server.context.settings.limits));
    const patch: StandardPatch = [name, type === JSON_PATCH ? "json-patch" : "merge-patch", body];
    checkStandardPatch(patch);
    const version = await commit(server, exchange, {
      writes: [placeholderFor(name)],
      patches: [patch],
      reads: await conditionOf(server, exchange, name),
    });
    return exchange.body(null, 204, { etag: `"${version}"` });
  },
}));

/** The format is never guessed: a JSON Patch that was taken for a merge patch would replace the document. */
function unsupported(type: string | undefined): Response {
  const message = `A patch's Content-Type is ${MERGE_PATCH} or ${JSON_PATCH}: got ${quote(type)}`;
  const response = failure(new ValidationError(message, { code: "mediaType" }));
  response.headers.set("accept-patch", `${MERGE_PATCH}, ${JSON_PATCH}`);
  return response;
}
