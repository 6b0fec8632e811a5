// What every route says of itself, whether it makes a call or has a handler of its own.
import * as z from "zod/mini";
import type { ApiSchemas } from "./api_schemas.ts";

export type Schema = z.ZodMiniType;

/** Schemas by name: of URL parameters, of headers, of media types or of a stream's events. */
export type Schemas = Readonly<Record<string, Schema>>;

/** One answer of a route. With none of `json`, `content` and `events`, it has no body. */
export interface ResponseSchema {
  readonly description: string;
  readonly json?: Schema;
  /** A body that is not `application/json`, by media type. */
  readonly content?: Schemas;
  /** A stream of server-sent events: the data of each type of event. */
  readonly events?: Schemas;
  readonly headers?: Schemas;
}

export interface RouteSchemas {
  /** The request's headers, apart from those that every route or every write takes. */
  readonly headers?: Schemas;
  /** The request's body. */
  readonly json?: Schema;
  /** A request's body that is not only `application/json`, by media type. */
  readonly content?: Schemas;
  /** The answers by status, apart from errors, which are alike on every route. */
  readonly responses: Readonly<Record<number, ResponseSchema>>;
}

export interface RouteDescription {
  /** The `operationId`, after which a generated client names its method. */
  readonly name: string;
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** The path of a route about a space starts with `/api/spaces/:space`, which routers go by. */
  readonly path: string;
  /** What it does and who may, in a line. */
  readonly summary: string;
  /** The URL parameters that it takes. Any other is refused. */
  readonly query?: Schemas;
  /** Called only when the OpenAPI document is first asked for, so it costs a server's start nothing. */
  schemas(shared: ApiSchemas): RouteSchemas;
}

/** What the document says of each schema. An app in the same process may use zod's global registry. */
export const API_METADATA: z.core.$ZodRegistry<z.core.GlobalMeta> = z.registry();

/** A copy of a schema, with a description for the OpenAPI document. */
export function described<Type extends Schema>(schema: Type, description: string): Type {
  const copy = z.clone(schema);
  API_METADATA.add(copy, { description });
  return copy;
}

/** The parameters of a listing. */
export const PAGING: Schemas = {
  limit: described(z.int(), "The most items that the page may have"),
  after: described(z.string(), "The `next` of the page before"),
};
