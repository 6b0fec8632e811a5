// The schemas that several routes share. Only the maker of the OpenAPI document loads this module,
// and it hands them to each route.
import * as z from "zod/mini";
import { API_METADATA, described, type ResponseSchema, type Schema } from "./route_description.ts";

/** Makes a schema a component of the document, after which a generated client names a type. */
function component<Type extends Schema>(id: string, description: string, schema: Type): Type {
  API_METADATA.add(schema, { id, description });
  return schema;
}

const did = component("DID", "A principal or a space", z.string().check(z.regex(/^did:/)));
const level = component("Level", "What a member may do", z.enum(["OWNER", "WRITE", "READ"]));
const value = described(z.unknown(), "Any JSON value");
const etag = described(z.string(), "The document's version, in quotes");

export const API_SCHEMAS = {
  did,
  level,
  value,
  /** A time in an answer. */
  instant: described(z.int(), "Milliseconds since 1970"),
  /** A time in a request. */
  time: described(
    z.union([z.number(), z.string()]),
    "Milliseconds since 1970, or ISO 8601 with a zone",
  ),
  bytes: described(z.unknown(), "Any bytes"),
  spaceEntry: component(
    "SpaceEntry",
    "A space, and a principal's level there",
    z.object({ space: did, level, parent: z.optional(did) }),
  ),
  item: component("Item", "An item of a collection", z.object({ id: z.string(), value })),
  mergePatch: component("MergePatch", "A JSON Merge Patch (RFC 7396)", z.unknown()),
  jsonPatch: component(
    "JsonPatch",
    "A JSON Patch (RFC 6902)",
    z.array(z.union([
      z.object({ op: z.enum(["add", "replace", "test"]), path: z.string(), value }),
      z.object({ op: z.enum(["move", "copy"]), path: z.string(), from: z.string() }),
      z.object({ op: z.literal("remove"), path: z.string() }),
    ])),
  ),
  blob: component(
    "Blob",
    "A blob's SHA-256 in hex, and its size in bytes",
    z.object({ hash: z.string(), size: z.int() }),
  ),
  error: component(
    "Error",
    "A failure. Match on `name` and `code`, never on `message`",
    z.object({
      name: z.string(),
      message: z.string(),
      code: z.optional(z.string()),
      retriable: z.optional(z.boolean()),
      reason: z.optional(z.string()),
      space: z.optional(did),
      path: z.optional(z.array(z.union([z.string(), z.int()]))),
      max: z.optional(z.number()),
      outcome: z.optional(z.enum(["rejected", "partial", "unknown"])),
      changed: z.optional(z.array(did)),
    }),
  ),
  /** The headers of an answer that names a version. */
  versioned: { ETag: etag },
  /** The headers by which a request depends on a version. */
  conditions: {
    "If-Match": described(z.string(), "Only if the document has one of these versions"),
    "If-None-Match": described(z.string(), "Only if it has none of them. `*` means any version"),
  },
  page: (item: Schema): Schema => z.object({ items: z.array(item), next: z.optional(z.string()) }),
  /** The answers of a route that gives this JSON. */
  ok: (description: string, json: Schema): Record<number, ResponseSchema> => ({
    200: { description, json },
  }),
  /** The answers of a route that gives nothing back. */
  done: { 204: { description: "Done" } },
} as const;

export type ApiSchemas = typeof API_SCHEMAS;
