import type { DID } from "../identity/did.ts";
import { overLimit, quote, ValidationError } from "../errors/errors.ts";
import type { Json } from "../json/json.ts";
import { MAX_ID_LENGTH, MAX_VIEW_LENGTH } from "../errors/limits.ts";

/** Who shares an instance of a document: all of a space, one principal, or one running client. */
export type Scope = "space" | "user" | "session";

/** A scope and an id in one string: `:id`, `user:id` or `session:id`. A `view:` is a document that the
 * server derives, and with `key:` the serving runtime names any instance. */
export type DocumentName = string;

const PREFIXES: Record<Scope, string> = { space: ":", user: "user:", session: "session:" };

export function documentName(id: string, scope: Scope = "space"): DocumentName {
  if (typeof id !== "string") {
    throw new ValidationError(`A document's id must be a string: got ${quote(id)}`, { code: "id" });
  }
  if (id.length > MAX_ID_LENGTH) throw overLimit(`The id ${quote(id)}`, "idLength", MAX_ID_LENGTH);
  if (!Object.hasOwn(PREFIXES, scope)) {
    const message = `A scope must be "space", "user" or "session": got ${quote(scope)}`;
    throw new ValidationError(message, { code: "scope" });
  }
  return PREFIXES[scope] + id;
}

export function isDocumentName(value: unknown): value is DocumentName {
  if (typeof value !== "string") return false;
  const colon = value.indexOf(":");
  if (colon < 0) return false;
  const length = value.length - colon - 1;
  const prefix = value.slice(0, colon);
  if (prefix === "" || prefix === "user" || prefix === "session") return length <= MAX_ID_LENGTH;
  return (prefix === "view" || prefix === "key") && length <= MAX_VIEW_LENGTH;
}

export function scopeOf(name: DocumentName): Scope {
  return name[0] === ":" ? "space" : name[0] === "u" ? "user" : "session";
}

export function narrowerScope(a: Scope, b: Scope): Scope {
  return a === "session" || b === "space" ? a : b;
}

/** The name of the document that holds a space's access list. */
export function accessListName(space: DID): DocumentName {
  return `:of:${space}`;
}

export function idOf(name: DocumentName): string {
  return name.slice(name.indexOf(":") + 1);
}

/** The name of a view: a document that the server derives. */
export function viewName(kind: string, ...parameters: Json[]): DocumentName {
  const name = `view:${JSON.stringify([kind, ...parameters])}`;
  if (name.length <= MAX_VIEW_LENGTH) return name;
  throw overLimit("The text of the query", "viewLength", MAX_VIEW_LENGTH);
}

export function isViewName(name: DocumentName): boolean {
  return name[0] === "v";
}

/** Whether a name is of its user's own `user` or `session` document. */
export function isPersonalName(name: DocumentName): boolean {
  return name[0] === "u" || name[0] === "s";
}

export function isSessionName(name: DocumentName): boolean {
  return name[0] === "s";
}

export function isKeyName(name: DocumentName): boolean {
  return name[0] === "k";
}
