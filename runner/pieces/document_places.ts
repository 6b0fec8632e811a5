// How a controller names a place in a document, and reads or writes it without a pattern.
import type { WaitOptions } from "../../protocol/async/abortable.ts";
import type { Write } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { documentName, type Scope } from "../../protocol/document/document_name.ts";
import { quote, ValidationError } from "../../protocol/errors/errors.ts";
import type { Json, Path } from "../../protocol/json/json.ts";
import { checkOptions } from "../../protocol/input/options.ts";
import { operationAt, pathTo } from "../../protocol/json/patch.ts";
import { DocumentCell } from "../cells/cell.ts";
import type { Runtime } from "../runtime.ts";

/** A place in a document. */
export interface PlaceOptions extends WaitOptions {
  /** Default `"space"`. */
  readonly scope?: Scope;
  /** The keys and indexes that lead to it. By default, it is the whole document. */
  readonly path?: Path;
}

/** A place to read. */
export interface ReadOptions extends PlaceOptions {
  /** Follows links on the way to the place, and at it. One into a denied space leads to nothing. */
  readonly follow?: boolean;
}

const PLACE_OPTIONS = ["scope", "path", "signal"];

function checkedPath(path: Path = []): Path {
  if (Array.isArray(path)) return path.reduce<Path>((above, key) => pathTo(above, [key]), []);
  throw new ValidationError(`A path must be an array of keys: got ${quote(path)}`, { code: "key" });
}

/** A derivation of the value at a place. */
export function readerOf(
  runtime: Runtime,
  { space, id }: { space: DID; id: string },
  options: ReadOptions,
): () => Json | undefined {
  checkOptions(options, [...PLACE_OPTIONS, "follow"], "read");
  const { scope = "space", follow } = options;
  const [name, path] = [documentName(id, scope), checkedPath(options.path)];
  const cell = new DocumentCell<Json>(runtime, { space, id, scope, name, path, schema: null });
  if (follow) return () => cell.get();
  return () => {
    const view = runtime.sources.view(space, name);
    runtime.sources.depend(space, name, path);
    return view?.at(path);
  };
}

/** The write that replaces or removes a place. */
export function writeOf(
  id: string,
  { kind, value }: { kind: "set" | "delete"; value?: unknown },
  options: PlaceOptions,
): Write {
  checkOptions(options, PLACE_OPTIONS, kind === "set" ? "write" : kind);
  return [documentName(id, options.scope), [operationAt(checkedPath(options.path), kind, value)]];
}
