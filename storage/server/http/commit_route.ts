// The route that commits several writes to one space, all or none.
import * as z from "zod/mini";
import {
  ABSENT,
  type Commit,
  type Read,
  type StandardPatch,
  type Write,
} from "../../../protocol/document/commit.ts";
import { type DocumentName, documentName } from "../../../protocol/document/document_name.ts";
import { fromErrorData, toErrorData } from "../../../protocol/errors/error_data.ts";
import {
  ConflictError,
  PosternError,
  quote,
  ValidationError,
} from "../../../protocol/errors/errors.ts";
import { checkOptions } from "../../../protocol/input/options.ts";
import { type Json, type JsonObject, memberOf } from "../../../protocol/json/json.ts";
import { collectionName, itemDocumentId } from "../../../protocol/query/items.ts";
import { described } from "../calls/route_description.ts";
import { checkStandardPatch, placeholderFor } from "../patches/standard_patches.ts";
import { versionIn } from "./conditions.ts";
import { jsonOf, largeBody, parseScope, SCOPE, SPACE } from "./exchange.ts";
import { commit } from "./one_shot.ts";
import type { Route } from "./route.ts";

const ACTIONS = ["set", "merge", "patch", "delete"];
const FIELDS = ["id", "collection", "scope", "ifVersion", ...ACTIONS];

/** What one entry of the body adds to the commit. */
interface Entry {
  readonly write?: Write;
  readonly patch?: StandardPatch;
  readonly read?: Read;
}

export const COMMIT_ROUTE: Route = {
  name: "commit",
  method: "POST",
  path: `${SPACE}/commit`,
  summary: "Make several writes to a space, all or none. Needs WRITE",
  schemas: ({ jsonPatch, mergePatch, ok, value }) => ({
    json: z.strictObject({
      writes: z.array(described(
        z.strictObject({
          id: z.string(),
          collection: z.optional(described(z.string(), "Given for an item")),
          scope: z.optional(SCOPE.scope),
          ifVersion: z.optional(
            described(
              z.nullable(z.string()),
              "The version or `ETag` that it must have. `null` means that it must not exist",
            ),
          ),
          set: z.optional(value),
          merge: z.optional(mergePatch),
          patch: z.optional(jsonPatch),
          delete: z.optional(z.literal(true)),
        }),
        "One document, with one of `set`, `merge`, `patch` and `delete`, or only with `ifVersion`",
      )),
    }),
    responses: ok(
      "The version that each written document now has",
      z.object({ version: z.string() }),
    ),
  }),
  async handle(exchange, { server }) {
    const body = await jsonOf(exchange, largeBody(server.context.settings.limits));
    const entries = entriesOf(body);
    const version = await commit(server, exchange, commitOf(entries)).catch((error) => {
      throw error instanceof ConflictError ? withStaleEntry(error, entries) : error;
    });
    return exchange.json({ version });
  },
};

function invalid(message: string): ValidationError {
  return new ValidationError(message, { code: "option" });
}

function inEntry(index: number, error: PosternError, problem = error.message): PosternError {
  const message = `writes[${index}]: ${problem}`;
  return fromErrorData({ ...toErrorData(error), message, path: ["writes", index] });
}

function withStaleEntry(error: ConflictError, entries: readonly Entry[]): PosternError {
  if (error.path?.[0] !== "reads") return error;
  const stale = entries.filter(({ read }) => read)[error.path[1] as number];
  return inEntry(entries.indexOf(stale), error, "Its ifVersion does not hold");
}

function entriesOf(body: Json): Entry[] {
  const given = memberOf(body, "writes");
  if (!Array.isArray(given)) throw invalid(`A commit is { "writes": [...] }: got ${quote(body)}`);
  checkOptions(body, ["writes"], "a commit");
  return given.map((entry, index) => {
    try {
      return entryOf(entry);
    } catch (error) {
      throw error instanceof PosternError ? inEntry(index, error) : error;
    }
  });
}

function commitOf(entries: readonly Entry[]): Commit {
  const writes = entries.flatMap(({ write }) => write ? [write] : []);
  if (writes.length === 0) throw invalid("A commit needs at least one write");
  return {
    writes,
    patches: entries.flatMap(({ patch }) => patch ? [patch] : []),
    reads: entries.flatMap(({ read }) => read ? [read] : []),
    namesStaleRead: true,
  };
}

function entryOf(given: Json): Entry {
  if (typeof memberOf(given, "id") !== "string") {
    throw invalid(`A write is an object with a string as its "id": got ${quote(given)}`);
  }
  checkOptions(given, FIELDS, "a write");
  const entry = given as JsonObject;
  const name = nameIn(entry);
  const read = readOf(name, entry.ifVersion);
  const actions = ACTIONS.filter((action) => entry[action] !== undefined);
  if (actions.length > 1 || (actions.length === 0 && !read)) {
    throw invalid(
      `A write takes one of ${ACTIONS.join(", ")}: got ${actions.join(" and ") || "none"}`,
    );
  }
  const [action] = actions;
  if (!action) return { read };
  const value = entry[action];
  if (action === "set") return { read, write: [name, [["set", [], value]]] };
  if (action === "delete") {
    if (value !== true) throw invalid(`delete must be true: got ${quote(value)}`);
    return { read, write: [name, [["delete", []]]] };
  }
  const patch: StandardPatch = [name, action === "merge" ? "merge-patch" : "json-patch", value];
  checkStandardPatch(patch);
  return { read, patch, write: placeholderFor(name) };
}

function nameIn(entry: JsonObject): DocumentName {
  const [id, scope] = [entry.id as string, parseScope(entry.scope)];
  if (entry.collection === undefined) return documentName(id, scope);
  return documentName(itemDocumentId(collectionName(entry.collection as string, scope), id), scope);
}

function readOf(name: DocumentName, ifVersion: Json | undefined): Read | undefined {
  if (ifVersion === undefined) return undefined;
  if (ifVersion === null) return [name, ABSENT];
  if (typeof ifVersion === "string") return [name, versionIn(ifVersion)];
  throw invalid(`ifVersion must be a version or null: got ${quote(ifVersion)}`);
}
