import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { DocumentView } from "../../protocol/json/draft.ts";
import type { Path } from "../../protocol/json/json.ts";
import type { Versioning } from "../../protocol/schema/schema_version.ts";
import type { PathUse } from "../../protocol/transaction/index_tracker.ts";

/** How the running code sees documents: a computation by depending on them, a handler in its commit. */
export interface Reader {
  /** `undefined` while the document is loading, and if it is denied. */
  view(space: DID, name: DocumentName): DocumentView | undefined;
  /** Notes that the result depends on what is at `path`. */
  depend(space: DID, name: DocumentName, path: Path): void;
  /**
   * In a handler that runs again, `path` with its indexes moved to the items that the first run
   * saw.
   */
  follow?(space: DID, name: DocumentName, path: Path, use: PathUse, versioning?: Versioning): Path;
}
