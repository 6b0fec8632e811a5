import { type DID, hasDIDSyntax } from "../identity/did.ts";
import type { Scope } from "./document_name.ts";
import { isJsonObject, type Path } from "../json/json.ts";
import { MAX_ID_LENGTH } from "../errors/limits.ts";

/**
 * A stored reference to a document, or to a path in a document, in any space. It grants no access.
 */
export interface Link<T = unknown> {
  /** The address that the link points to. */
  readonly $link: {
    readonly space: DID;
    readonly id: string;
    readonly scope?: Scope;
    readonly path?: Path;
  };
  /** Absent at run time. The field only carries the type of the target. */
  readonly $target?: T;
}

const isKey = (key: unknown): boolean =>
  typeof key === "string" || (Number.isSafeInteger(key) && key as number >= 0);

/** Whether a value is a link. In a zod schema, write `z.custom<Link<T>>(isLink)`. */
export function isLink(value: unknown): value is Link<never> {
  if (!isJsonObject(value) || !isJsonObject(value.$link)) return false;
  const { space, id, scope = "space", path = [] } = value.$link;
  return hasDIDSyntax(space) && typeof id === "string" && id.length <= MAX_ID_LENGTH &&
    ["space", "user", "session"].includes(scope as string) && Array.isArray(path) &&
    path.every(isKey);
}
