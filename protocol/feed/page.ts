// The feed on the wire. A call reads a page and never waits. A view, the feed's signal, says when to call again.
import { type DocumentName, viewName } from "../document/document_name.ts";

export interface PageRequest {
  readonly after?: string;
  readonly collection?: string;
  /** The id of the caller's signal. A page that is `caughtUp` sets that to change at the next commit. */
  readonly signal?: string;
}

export interface ChangePage {
  /** Each change's cursor, and the rest of it as JSON text, so that only its reader parses it. */
  readonly changes: readonly (readonly [cursor: string, json: string])[];
  /** Where the next page starts. */
  readonly cursor: string;
  readonly caughtUp: boolean;
}

/** The name of a feed's signal. Its value is a count, which means nothing but that there may be news. */
export function signalName(id: string): DocumentName {
  return viewName("changes", id);
}
