// What the host and its worker say to each other. Calls go through Comlink. Commands and events
// are the frequent traffic, and go in batches on the same port, so nothing overtakes anything.
import type { AccessList } from "../access/access_list.ts";
import type { BackoffOptions } from "../async/backoff.ts";
import type { Commit, Version } from "../document/commit.ts";
import type { DID } from "../identity/did.ts";
import type { DocumentName } from "../document/document_name.ts";
import { type ErrorData, toErrorData } from "../errors/error_data.ts";
import type { Json } from "../json/json.ts";
import type { LinkStatus } from "../wire/connection_status.ts";
import type { Patch } from "../json/patch.ts";
import type { PieceAction } from "../pieces/pieces.ts";
import type { Mounted, RenderOperation, ViewEvent } from "../pieces/render_messages.ts";
import type { Question } from "../access/question.ts";

/** Both sides check it, because a page and its worker can be cached from different releases. */
export const WORKER_PROTOCOL = 1;

/** The values that the runner derives for the host. */
export type Derivation =
  | readonly [kind: "access" | "members"]
  /** Has no value. It keeps a piece ready for calls. */
  | readonly [kind: "piece", id: string]
  | readonly [kind: "output", id: string, name: string];

/** How far a derivation has got. A `partial` value was made without a document that is loading. */
export type Phase = "loading" | "partial" | "ready" | "absent";

// The host numbers its spaces, watches and requests. It numbers each space's commits from 1, and
// a read's `after` is such a number.
export type Command =
  | readonly [kind: "ping"]
  | readonly [kind: "open", space: number, did: DID]
  | readonly [kind: "close", space: number]
  | readonly [kind: "watch", watch: number, space: number, name: DocumentName]
  | readonly [kind: "derive", watch: number, space: number, what: Derivation]
  | readonly [kind: "mount", watch: number, what: Mounted]
  | readonly [kind: "unwatch", watch: number]
  | readonly [kind: "commit", space: number, commit: Commit]
  | readonly [kind: "token", id: number, token: Envelope<string>]
  | readonly [kind: "release", did: DID]
  | Request;

/** Commands that are answered by a `reply`. Unlike calls, a thousand of them are one message. */
export type Request =
  | readonly [kind: "ask", request: number, did: DID, question: Question]
  | readonly [kind: "retry", request: number, did: DID]
  | readonly [kind: "event", request: number, mount: number, listener: number, event: ViewEvent]
  | readonly [kind: "piece", request: number, did: DID, id: string, action: PieceAction]
  | readonly [
    kind: "synced" | "verdict" | "turn" | "caught-up" | "reload",
    request: number,
    space: number,
  ];

/** The events that name a space. */
export type SpaceNews = "spaceaccesslost" | "spaceaccessrestored" | "spacereset";

export type SpaceStatus = "live" | "stale" | "denied" | "failed";

export type WorkerEvent =
  | readonly [kind: "pong"]
  | readonly [kind: "link", status: LinkStatus["status"], error?: ErrorData]
  | readonly [kind: "token", id: number, refresh: boolean]
  | readonly [kind: "room", sessionsOrWatches: number]
  | readonly [kind: "space", space: number, status: SpaceStatus, error?: ErrorData]
  | readonly [kind: "news", what: SpaceNews, did: DID]
  // The start and the end of a retry that the host did not ask for.
  | readonly [kind: "retrying" | "retried", did: DID]
  | readonly [kind: "document", watch: number, version: Version, value?: Json]
  | readonly [kind: "change", watch: number, version: Version, patch: Patch]
  | readonly [kind: "derived", watch: number, patch: Patch, phase: Phase]
  | readonly [kind: "render", mount: number, operations: readonly RenderOperation[]]
  | readonly [kind: "failed", watch: number, error: ErrorData]
  // The outcome of the space's oldest unanswered commit.
  | readonly [kind: "applied", space: number, version?: Version]
  | readonly [kind: "unapplied", space: number, error: ErrorData]
  | readonly [kind: "reply", request: number, result: Envelope<unknown>];

export interface StartOptions {
  readonly protocol: number;
  /** A `ws:` or `wss:` URL. */
  readonly url: string;
  /** Without a key it is a login, whose tokens the host supplies. */
  readonly identity: { readonly did: DID; readonly privateKey?: CryptoKey };
  readonly audience?: DID;
  readonly backoff?: BackoffOptions;
}

export interface WorkerCalls {
  /** Returns the name of a Web Lock that the worker holds for as long as it lives, if it has one. */
  start(options: StartOptions): Promise<string> | undefined;
  createSpace(list: AccessList): Promise<DID>;
  synced(): Promise<void>;
  /** Waits for the answers that the server can give now. Returns whether that was all of them. */
  flush(): Promise<boolean>;
  /** Settles every commit and disconnects. */
  close(): void;
}

/** A result or an error. Comlink's own way to carry errors is global, and loses their fields. */
export type Envelope<T> = { readonly value: T; readonly error?: undefined } | {
  readonly error: ErrorData;
};

export async function toEnvelope<T>(job: () => T | Promise<T>): Promise<Envelope<T>> {
  try {
    return { value: await job() };
  } catch (error) {
    return { error: toErrorData(error) };
  }
}

/** What Comlink exposes. */
export interface ExposedCalls {
  call<Name extends keyof WorkerCalls>(
    name: Name,
    args: Parameters<WorkerCalls[Name]>,
  ): Promise<Envelope<Awaited<ReturnType<WorkerCalls[Name]>>>>;
}
