// What all of the API's routes share: how a request is read, and how a failure is answered.
import { Buffer } from "node:buffer";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Context as HonoContext, Hono } from "hono";
import * as z from "zod/mini";
import { type DID, parseDID } from "../../../protocol/identity/did.ts";
import {
  type DocumentName,
  documentName,
  type Scope,
} from "../../../protocol/document/document_name.ts";
import { toErrorData } from "../../../protocol/errors/error_data.ts";
import {
  messageOf,
  overLimit,
  PosternError,
  quote,
  ValidationError,
} from "../../../protocol/errors/errors.ts";
import type { Limits } from "../../../protocol/errors/limits.ts";
import { parseExactJson } from "../../../protocol/input/exact_json.ts";
import { acceptJson, type Json } from "../../../protocol/json/json.ts";
import { collectionName, itemDocumentId } from "../../../protocol/query/items.ts";
import { described, type Schemas } from "../calls/route_description.ts";
import { bodyOf } from "./body.ts";
import type { Bearer } from "./tokens.ts";

export interface Env {
  Bindings: { incoming: IncomingMessage; outgoing: ServerResponse };
  /** `body` is set once it has been read as JSON. */
  Variables: { bearer: Bearer; body?: Json };
}
export type Routes = Hono<Env>;
export type Exchange = HonoContext<Env>;

/** Whom a request is made as, and in which space. */
export type Caller = Pick<Bearer, "principal" | "via"> & { readonly space: DID };

export function actorIn(exchange: Exchange): Omit<Caller, "space"> {
  const { principal, via } = exchange.get("bearer");
  return { principal, via };
}

export function callerOf(exchange: Exchange): Caller {
  return { ...actorIn(exchange), space: parseDID(exchange.req.param("space"), "space") };
}

/** Calls back when the response has ended or its client has gone, at once if that has happened. */
export function whenClosed({ env: { outgoing } }: Exchange, callback: () => void): void {
  if (outgoing.destroyed) callback();
  else outgoing.once("close", callback);
}

export const SPACE = "/api/spaces/:space";
export const COLLECTION = `${SPACE}/collections/:collection`;

/** The two ways to name one document, which have the same routes. */
export const DOCUMENTS = [
  { noun: "Document", phrase: "a document", path: `${SPACE}/documents/:id` },
  { noun: "Item", phrase: "an item", path: `${COLLECTION}/items/:id` },
] as const;

export const SCOPE: Schemas = {
  scope: described(z.enum(["space", "user"]), "`user` names the caller's own instance"),
};

function scopeOf({ req }: Exchange): Scope {
  return parseScope(req.query("scope"));
}

export function parseScope(given: unknown = "space"): Scope {
  const scope = typeof given === "string" ? given.trim().toLowerCase() : given;
  if (scope === "space" || scope === "user") return scope;
  throw new ValidationError(`Over HTTP a scope is "space" or "user": got ${quote(scope)}`, {
    code: "scope",
  });
}

export function collectionOf(exchange: Exchange): DocumentName {
  return collectionName(exchange.req.param("collection")!, scopeOf(exchange));
}

export function nameOf(exchange: Exchange): DocumentName {
  const { id, collection } = exchange.req.param();
  return documentName(
    collection === undefined ? id : itemDocumentId(collectionOf(exchange), id),
    scopeOf(exchange),
  );
}

/** The request's body as JSON, whatever type it claims. It is not read past `max` bytes. */
export async function jsonOf(exchange: Exchange, limit: BodyLimit): Promise<Json> {
  return parseBody(exchange, await bytesOf(exchange, limit));
}

/** As `jsonOf`, but an empty body is `undefined`. */
export async function optionalJsonOf(
  exchange: Exchange,
  limit: BodyLimit,
): Promise<Json | undefined> {
  const bytes = await bytesOf(exchange, limit);
  return bytes.length > 0 ? parseBody(exchange, bytes) : undefined;
}

type BodyLimit = { readonly name: string; readonly max: number };

async function bytesOf({ env }: Exchange, limit: BodyLimit): Promise<Uint8Array> {
  const parts: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const part of bodyOf(env.incoming)) {
    if ((size += part.length) > limit.max) {
      throw overLimit("The request's body", limit.name, limit.max);
    }
    parts.push(part);
  }
  return Buffer.concat(parts);
}

function parseBody(exchange: Exchange, bytes: Uint8Array): Json {
  let value: Json;
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    value = parseExactJson(text, { uniqueKeys: true });
  } catch (error) {
    if (error instanceof PosternError) throw error;
    throw new ValidationError(`The body is not JSON in UTF-8: ${messageOf(error)}`, {
      code: "json",
    });
  }
  acceptJson(value, 0);
  exchange.set("body", value);
  return value;
}

export const SMALL_BODY = { name: "requestBytes", max: 4096 } as const;

/** The limit on a body that holds a document or a new space's list. */
export function largeBody({ frameSize }: Limits): { name: string; max: number } {
  return { name: "frameSize", max: frameSize };
}

/** The codes of a `ValidationError` whose status is not 400. Those of patches are from RFC 5789. */
const STATUS_BY_CODE = new Map([
  ["absent", 404],
  ["patch", 409],
  ["test", 409],
  ["mediaType", 415],
  ["idempotencyKey", 422],
]);

function statusOf({ name, code, retriable }: PosternError): number {
  switch (name) {
    case "AuthorizationError":
      return retriable || code === "signature" || code === "token" ? 401 : 403;
    case "ValidationError":
      return STATUS_BY_CODE.get(code!) ?? 400;
    case "ConflictError":
      return 412;
    case "CursorExpiredError":
      return 410;
    case "LimitError":
      return retriable ? 429 : 413;
    case "StoreError":
      return 503;
    default:
      return retriable ? 503 : 500;
  }
}

export function failure(error: PosternError, status: number = statusOf(error)): Response {
  return Response.json(toErrorData(error), {
    status,
    headers: status === 401 ? { "www-authenticate": "Bearer" } : {},
  });
}

export function notFound(message: string): Response {
  return failure(new ValidationError(message, { code: "absent" }));
}
