import type { Clock } from "../../protocol/async/clock.ts";
import type { DocumentName, Scope } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { DocumentSchema } from "./document_schema.ts";
import type { DocumentSources } from "../documents/document_sources.ts";
import type { RunnerStorage } from "../documents/runner_storage.ts";
import type { Scheduler } from "../graph/scheduler.ts";

/** The part of a `Runtime` that cells, handlers and pieces are built on. */
export interface CellRuntime<Storage extends RunnerStorage = RunnerStorage> {
  readonly storage: Storage;
  readonly clock: Clock;
  readonly scheduler: Scheduler;
  readonly sources: DocumentSources;
  /** Whether it was given any pattern to run. */
  readonly hasPatterns: boolean;
  /** The schema of a pattern's state in one scope, or `null` if there is none here. */
  schemaOf(pattern: string, scope: Scope): DocumentSchema | null;
  /** The versioned schema that a piece's body declares for a collection, if there is one here. */
  versionedSchemaOf(
    space: DID,
    piece: string,
    collection: DocumentName,
  ): DocumentSchema | undefined;
}
