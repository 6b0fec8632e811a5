import type { WaitOptions } from "../../protocol/async/abortable.ts";
import type { Scope } from "../../protocol/document/document_name.ts";
import { quote, ValidationError } from "../../protocol/errors/errors.ts";
import { checkOptions } from "../../protocol/input/options.ts";
import type { Path } from "../../protocol/json/json.ts";
import { pathTo } from "../../protocol/json/patch.ts";
import type { PatternType } from "../../protocol/pieces/pieces.ts";
import type { StorageOptions } from "../../worker/open_storage.ts";

/** Which server to reach, as whom, and for how long to try. */
export interface LinkOptions extends StorageOptions, WaitOptions {}

/** Which space to control, and as whom. */
export interface ControllerOptions extends LinkOptions {
  /** The space's DID. */
  readonly space: string;
  /** The patterns whose pieces it can run. */
  readonly patterns?: readonly PatternType[];
  /** With `false`, the space's list of pieces and its root are loaded at once. Default `true`. */
  readonly deferSpaceCellSync?: boolean;
}

/** Which instance of a document is meant, and which part of it. */
export interface PlaceOptions extends WaitOptions {
  /** Default `"space"`. */
  readonly scope?: Scope;
  /** The keys and indexes that lead to the part. By default, it is the whole document. */
  readonly path?: Path;
}

/** What to read of a document. */
export interface ReadOptions extends PlaceOptions {
  /** Follows links along the path, and at its end. One into a denied space leads to nothing. */
  readonly follow?: boolean;
}

/** Which instance of a collection is meant. */
export interface CollectionPlace extends WaitOptions {
  /** Default `"space"`. With `"user"`, it is the identity's own. */
  readonly scope?: "space" | "user";
}

/** Which instance of a document, and which part of it, with the defaults filled in. */
export interface Address {
  readonly scope: Scope;
  readonly path: Path;
}

export const CONNECTION_OPTIONS: readonly string[] = ["url", "identity", "onStatus", "signal"];

/** Checks the options of a method on a document, and returns the scope and path that they name. */
export function addressIn(
  options: ReadOptions,
  method: "read" | "write" | "delete",
): Address {
  checkOptions(
    options,
    ["scope", "path", "signal", ...method === "read" ? ["follow"] : []],
    method,
  );
  const { scope = "space", path = [] } = options;
  if (Array.isArray(path)) {
    return { scope, path: path.reduce<Path>((above, key) => pathTo(above, [key]), []) };
  }
  throw new ValidationError(`A path must be an array of keys: got ${quote(path)}`, { code: "key" });
}

/** Which room of presence is meant. */
export interface RoomOptions extends WaitOptions {
  /** Default `""`. */
  readonly name?: string;
}
