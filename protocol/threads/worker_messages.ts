// What the host and its worker say to each other, all on one port, so that nothing overtakes
// anything. Each request that has a reply is a Comlink call. Commands and events are the bulk stream
// of watches, writes and patches, and a turn's travel together as one string.
import type { AccessList } from "../access/access_list.ts";
import type { Question } from "../access/question.ts";
import type { RetryResult } from "../access/retry_result.ts";
import type { BackoffOptions } from "../async/backoff.ts";
import type { Commit, Read, Version, Write } from "../document/commit.ts";
import type { DocumentName, Scope } from "../document/document_name.ts";
import type { ErrorData } from "../errors/error_data.ts";
import type { DID } from "../identity/did.ts";
import type { Json, Path } from "../json/json.ts";
import type { Patch } from "../json/patch.ts";
import type { Position } from "../optimistic/position.ts";
import type { PieceAction } from "../pieces/pieces.ts";
import type { Mounted, RenderOperation, ViewEvent } from "../pieces/render_messages.ts";
import type { LinkStatus } from "../wire/connection_status.ts";
import type { Envelope } from "./envelope.ts";

/** Both sides check it, because a page and its worker can be cached from different releases. */
export const WORKER_PROTOCOL = 2;

export interface StartOptions {
  readonly protocol: number;
  /** A `ws:` or `wss:` URL. */
  readonly url: string;
  /** Without a key it is a login, whose tokens the host supplies. */
  readonly identity: { readonly did: DID; readonly privateKey?: CryptoKey };
  readonly audience?: DID;
  readonly backoff?: BackoffOptions;
}

export type RetryVerdict = readonly [space: DID, verdict: Envelope<RetryResult>];

/** What the host calls on its worker. */
export interface WorkerCalls {
  /** Its reply follows the events that all earlier commands have caused. */
  ping(): void;
  /** Returns the name of a Web Lock that the worker holds for as long as it lives, if it has one. */
  start(options: StartOptions): Promise<string> | undefined;
  /** Replies with the first verdicts. A space that takes longer is told of through `retried`. */
  retrySpaceAccess(spaces: DID[]): Promise<RetryVerdict[]>;
  createSpace(list: AccessList): Promise<DID>;
  ask(space: DID, question: Question): Promise<unknown>;
  /** Whether the server has these versions of the documents. It loads none of them. */
  hasVersions(space: DID, reads: Read[]): Promise<boolean>;
  /** Waits for the loads and writes so far: in one space, whose denial it throws, or in all. */
  synced(space?: number): Promise<void>;
  /** Waits for the answers that the server can give now. Returns whether that was all of them. */
  flush(): Promise<boolean>;
  /** Asks again for every document that the server would not watch, and then flushes. */
  repeatFailedLoads(): Promise<boolean>;
  /** Settles every write and disconnects. */
  close(): void;
}

/** The events of a client that name a space. */
export type SpaceEventType = "spaceaccesslost" | "spaceaccessrestored" | "spacereset";

/** What the worker calls on its host. One call tells of the spaces that had the same event in a row. */
export interface HostCalls extends Record<SpaceEventType, (spaces: DID[]) => void> {
  /** The worker is listening. A call that the host made before this may have been lost. */
  ready(): void;
  retried(verdicts: RetryVerdict[]): void;
  token(refresh: boolean): Promise<string>;
}

/** The values that the runner derives for the host. */
export type Derivation =
  | readonly [kind: "access" | "members"]
  /** Has no value. It keeps a piece ready for calls. */
  | readonly [kind: "piece", id: string]
  | readonly [kind: "output", id: string, name: string]
  /** The value at a path in a document, read through the links on the way to it and at it. */
  | readonly [kind: "follow", id: string, scope: Scope, path: Path];

/** How far a derivation has got. A `partial` value was made without a document that is loading. */
export type Phase = "loading" | "partial" | "ready" | "absent";

/** What one run of a host's transaction came to. */
export interface RunReport {
  /** Its `reads` have the versions that the host held. */
  readonly commit: Commit;
  /** How many batches of events the host had applied. The run saw nothing of later ones. */
  readonly batches: number;
  /** The server has no say: the result stands if the worker finds that the reads still hold. */
  readonly isLocal?: boolean;
}

/** The host numbers its spaces and its watches, and gives each write its position. */
export type Command =
  | readonly [kind: "open", space: number, did: DID]
  | readonly [kind: "close", space: number]
  | readonly [kind: "watch", watch: number, space: number, name: DocumentName]
  | readonly [kind: "derive", watch: number, space: number, what: Derivation]
  | readonly [kind: "mount", watch: number, what: Mounted]
  | readonly [kind: "unwatch", watch: number]
  // It has no `reads`, so it can be sent again as it is.
  | readonly [kind: "write", position: Position, space: number, commit: Commit]
  // A transaction takes its place, with the report of its run unless that is waiting for documents.
  // While the worker lacks a report, the host owes it exactly one `report` or `withdraw`.
  | readonly [kind: "transact", position: Position, space: number, report?: RunReport]
  | readonly [kind: "report", position: Position, space: number, report: RunReport]
  | readonly [kind: "withdraw", position: Position, space: number]
  | readonly [kind: "call", position: Position, did: DID, piece: string, action: PieceAction]
  | readonly [kind: "event", position: Position, mount: number, listener: number, event: ViewEvent];

export type SpaceStatus = "live" | "stale" | "denied" | "failed";

export type WorkerEvent =
  | readonly [kind: "connection", status: LinkStatus["status"], error?: ErrorData]
  | readonly [kind: "room", sessionsOrWatches: number]
  | readonly [kind: "space", space: number, status: SpaceStatus, error?: ErrorData]
  // The start and the end of a retry that the host did not ask for.
  | readonly [kind: "retrying" | "retried", did: DID]
  // A confirmed value: the server's, or one that is borrowed from a query until that comes.
  | readonly [kind: "document" | "borrowed", watch: number, version: Version, value?: Json]
  | readonly [kind: "change", watch: number, version: Version, patch: Patch]
  | readonly [kind: "derived", watch: number, patch: Patch, phase: Phase]
  | readonly [kind: "render", mount: number, operations: readonly RenderOperation[]]
  | readonly [kind: "failed", watch: number, error: ErrorData]
  // A pending write that the host does not know, such as a handler's: as it now is, and its end.
  | readonly [kind: "pending", space: number, position: Position, writes: readonly Write[]]
  | readonly [kind: "settled", space: number, position: Position, version?: Version]
  // The reports of these transactions no longer hold, and are dropped.
  | readonly [kind: "rerun", positions: readonly Position[]]
  // The end of one of the host's writes, transactions or calls.
  | readonly [kind: "applied", position: Position, version?: Version]
  | readonly [kind: "returned", position: Position, result?: Json]
  | readonly [kind: "rejected", position: Position, error: ErrorData];
