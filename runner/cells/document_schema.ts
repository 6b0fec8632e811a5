import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { DocumentView } from "../../protocol/json/draft.ts";
import { type Json, type Path, valueAt } from "../../protocol/json/json.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import { checkedWrite } from "../../protocol/query/item_writes.ts";
import { currentView, isOtherVersion, refuseNewer } from "../../protocol/schema/current_view.ts";
import { parse } from "../../protocol/schema/parse.ts";
import type { Schema } from "../../protocol/schema/parts.ts";
import { partAround, readThrough } from "../../protocol/schema/paths.ts";
import { type Versioning, versioningOf } from "../../protocol/schema/schema_version.ts";
import { withGenerated } from "../../protocol/schema/stored_defaults.ts";

/**
 * A schema, with all that the runner does under one. Only the builders make these, and the rest
 * imports just the type, so the bundle of a worker that has no patterns leaves this code out.
 */
export class DocumentSchema {
  readonly versioning: Versioning | undefined;
  readonly #schema: Schema;

  constructor(schema: Schema) {
    this.#schema = schema;
    this.versioning = versioningOf(schema);
  }

  /** Whether a stored document is older or newer than the schema. */
  isOtherVersion(stored: DocumentView): boolean {
    return isOtherVersion(this.#schema, stored.peek([]));
  }

  /** Throws "outdated" if a stored document is newer than the schema. */
  refuseNewer(stored: DocumentView): void {
    refuseNewer(this.#schema, stored.peek([]));
  }

  /** See `currentView`. The methods below take such a view. */
  currentView(stored: DocumentView): DocumentView {
    return currentView(this.#schema, stored);
  }

  /** The value at `path`. `dependOn` is first given the path of all that the value is made from. */
  read(view: DocumentView, path: Path, dependOn: (path: Path) => void): Json | undefined {
    const part = partAround(this.#schema, view, path);
    dependOn(part ? part.path : path);
    return part ? readThrough(part, view, path) : view.at(path);
  }

  /** What the schema makes of the link that is stored at `path`. */
  parseLink(view: DocumentView, path: Path): Json | undefined {
    const part = partAround(this.#schema, view, path);
    if (!part) return view.at(path);
    return valueAt(parse(part.schema, view.at(part.path), part.path), path.slice(part.path.length));
  }

  /** See `checkedWrite`. */
  checkedWrite(
    view: DocumentView,
    address: { readonly space: DID; readonly name: DocumentName; readonly path: Path },
    patch: Patch,
  ): Patch {
    return checkedWrite(this.#schema, view, address, patch);
  }

  /** See `withGenerated`. */
  withGenerated(value: Json): Json {
    return withGenerated(this.#schema, value);
  }

  /** The schema's output for a whole value. */
  parse(value: Json): Json | undefined {
    return parse(this.#schema, value, []);
  }
}
