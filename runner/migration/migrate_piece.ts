// One step in the migration of a piece, by its pattern's own schemas. It runs as a handler does: on
// the server where that runs the patterns, and otherwise in the worker.
import { documentName, scopeOf } from "../../protocol/document/document_name.ts";
import { quote, ValidationError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { deepFreeze } from "../../protocol/json/json.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import { migrateSlice } from "../../protocol/migration/slice.ts";
import type {
  PieceMigration,
  SliceRange,
  SliceResult,
  StateResult,
  UnmigratedPage,
} from "../../protocol/migration/types.ts";
import type { Versioning } from "../../protocol/schema/schema_version.ts";
import { serverCall } from "../../protocol/wire/server_calls.ts";
import type { CellRuntime } from "../cells/cell_runtime.ts";
import { handlerFrame } from "../cells/frame.ts";
import type { OpenPiece } from "../pieces/definition.ts";
import type { EventMemory, HandlerRun } from "../transaction/handler_run.ts";

interface Step {
  readonly runtime: CellRuntime;
  readonly run: HandlerRun;
  readonly space: DID;
  readonly dryRun: boolean | undefined;
}

/** The page of each event that has fetched its slice. */
const pages = new WeakMap<EventMemory, UnmigratedPage>();

/** Gives `undefined` in a run that is to be repeated. */
export function migratePiece(
  piece: OpenPiece,
  { slice, dryRun }: PieceMigration,
): SliceResult | undefined {
  const { run, origin: { runtime } } = handlerFrame("A migration");
  // A migration changes nothing that shows, so a trial has no use. Asking the event's memory also
  // keeps the server from running this event together with others.
  if (run.isTrial) return void run.event.firstTime("trial");
  const step = { runtime, run, space: piece.space, dryRun };
  if (!slice) return migrateState(step, piece);
  const versioning = piece.versioned?.get(slice.collection)?.versioning;
  if (versioning) return migrateItems(step, slice, versioning);
  const message = `The pattern ${quote(piece.definition.name)} declares no collection ` +
    `${quote(slice.collection)} with a versioned schema`;
  throw new ValidationError(message, { code: "collection" });
}

/** Migrates the shared state and the sender's own. A session's state ends with its client. */
function migrateState(
  { runtime: { clock }, run, space, dryRun }: Step,
  { id, definition, versioned = new Map() }: OpenPiece,
): StateResult {
  const results = (["space", "user"] as const).flatMap((scope) => {
    const versioning = definition.schemas[scope]?.versioning;
    if (!versioning) return [];
    const name = documentName(id, scope);
    const write = (_: unknown, patch: Patch) => {
      run.depend(space, name);
      run.write(space, name, patch);
    };
    const document = { id: scope, value: run.view(space, name)?.at([]), versioning };
    return [migrateSlice([document], { clock, write: dryRun ? undefined : write })];
  });
  return {
    migrated: results.reduce((sum, { migrated }) => sum + migrated, 0),
    left: results.flatMap(({ left }) => left),
    collections: [...versioned].map(([name, { versioning }]) => [name, versioning!.version]),
    isVersioned: results.length + versioned.size > 0,
  };
}

/**
 * The first run uses the values that the server has listed, and so watches nothing. If it conflicts,
 * the next runs read the same items as any handler does, and get a turn if they need one.
 */
function migrateItems(
  { runtime: { storage, clock }, run, space, dryRun }: Step,
  range: SliceRange,
  versioning: Versioning,
): SliceResult | undefined {
  const page = pages.get(run.event);
  if (!page) {
    const call = serverCall("unmigrated", { ...range, version: versioning.version });
    const listing = storage.callServer(space, call) as Promise<UnmigratedPage>;
    return void run.waits.push(listing.then((page) => pages.set(run.event, deepFreeze(page))));
  }
  // The server's runtime has other names for a sender's own documents, which only a watch gives it.
  const usesPage = run.event.firstTime("migration") && scopeOf(range.collection) === "space";
  const documents = page.items.map(([id, version, listed]) => {
    const name = range.collection + id;
    const value = usesPage ? listed : run.view(space, name)?.at([]);
    return { id, name, version, value, versioning };
  });
  if (run.waits.length > 0) return undefined;
  return migrateSlice(documents, {
    next: page.next,
    clock,
    write: dryRun ? undefined : ({ name, version }, patch) => {
      if (usesPage) run.builderOf(space).dependOnVersion(name, version);
      else run.depend(space, name);
      run.write(space, name, patch);
    },
  });
}
