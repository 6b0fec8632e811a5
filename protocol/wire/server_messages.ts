// What a server sends. `docs/protocol.md` gives the meaning of each message.
import * as z from "zod/mini";
import { ABSENT, type Version } from "../document/commit.ts";
import type { DID } from "../identity/did.ts";
import type { ErrorData } from "../errors/error_data.ts";
import type { Flags } from "./flags.ts";
import { acceptJson, type Json } from "../json/json.ts";
import { MIN_FRAME_SIZE } from "../errors/limits.ts";
import { acceptPatch, type Patch } from "../json/patch.ts";
import { count, did, error, flags, frameParser, json, patch, token } from "./wire_schemas.ts";

export interface Greeting {
  readonly type: "hello";
  readonly flags: Flags;
  readonly audience: DID;
  readonly challenge: string;
  readonly era: number;
  /** Identifies the store's history, and changes when the store is restored from a backup. */
  readonly generation: string;
  readonly heartbeat: number;
  readonly frameSize: number;
  /** The connection may have this many sessions, and at least as many watches. */
  readonly room: number;
}

/** News of one watched document. */
export type WatchMessage =
  | {
    readonly type: "watch/document";
    readonly watch: number;
    readonly version: Version;
    readonly value?: Json;
  }
  | {
    readonly type: "watch/change";
    readonly watch: number;
    readonly base: Version;
    readonly version: Version;
    readonly patch: Patch;
  }
  | { readonly type: "watch/refused"; readonly watch: number; readonly error: ErrorData };

/**
 * The outcome of one commit. The answer to a resend of a commit that was already applied has no
 * `version`.
 */
export type OutcomeMessage =
  | {
    readonly type: "commit/applied";
    readonly session: number;
    readonly n: number;
    readonly version?: Version;
    /** What an event's handler returned. */
    readonly result?: Json;
  }
  | {
    readonly type: "commit/failed";
    readonly session: number;
    readonly n: number;
    readonly error: ErrorData;
  };

export type ServerMessage =
  | Greeting
  | { readonly type: "ping"; readonly era: number }
  | { readonly type: "synced"; readonly era: number }
  /** From a router: the oldest `count` unanswered syncs are answered for all sessions but `except`. */
  | { readonly type: "synced/partly"; readonly count: number; readonly except: readonly number[] }
  | { readonly type: "connection/challenge"; readonly challenge: string }
  | { readonly type: "connection/refused"; readonly principal: DID; readonly error: ErrorData }
  | { readonly type: "connection/failed"; readonly error: ErrorData }
  | {
    readonly type: "answer";
    readonly id: string;
    readonly result?: unknown;
    readonly error?: ErrorData;
  }
  | { readonly type: "space/created"; readonly space: DID; readonly error?: ErrorData }
  | {
    readonly type: "session/refused";
    readonly session: number;
    readonly error: ErrorData;
    /** From a router that has lost a server: the `batch` of the open that it ends. */
    readonly batch?: number;
  }
  | {
    readonly type: "session/revoked";
    readonly session: number;
    readonly reason: "unauthorized" | "taken-over";
  }
  | { readonly type: "session/admissible"; readonly session: number }
  | { readonly type: "session/available"; readonly session: number }
  | { readonly type: "turn/granted"; readonly session: number }
  | WatchMessage
  | OutcomeMessage;

const serverMessage: z.ZodMiniType<ServerMessage> = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("hello"),
    flags,
    audience: did,
    challenge: token,
    era: count,
    generation: token,
    heartbeat: z.int().check(z.minimum(1), z.maximum(2 ** 31 - 1)),
    frameSize: z.int().check(z.minimum(MIN_FRAME_SIZE)),
    room: count,
  }),
  z.object({ type: z.literal("ping"), era: count }),
  z.object({ type: z.literal("synced"), era: count }),
  z.object({ type: z.literal("synced/partly"), count, except: z.array(count) }),
  z.object({ type: z.literal("connection/challenge"), challenge: token }),
  z.object({ type: z.literal("connection/refused"), principal: did, error }),
  z.object({ type: z.literal("connection/failed"), error }),
  z.object({
    type: z.literal("answer"),
    id: token,
    result: z.optional(json),
    error: z.optional(error),
  }),
  z.object({ type: z.literal("space/created"), space: did, error: z.optional(error) }),
  z.object({
    type: z.literal("session/refused"),
    session: count,
    error,
    batch: z.optional(count),
  }),
  z.object({
    type: z.literal("session/revoked"),
    session: count,
    reason: z.enum(["unauthorized", "taken-over"]),
  }),
  z.object({ type: z.literal("session/admissible"), session: count }),
  z.object({ type: z.literal("session/available"), session: count }),
  z.object({ type: z.literal("turn/granted"), session: count }),
  z.object({
    type: z.literal("watch/document"),
    watch: count,
    version: token,
    value: z.optional(json),
  }).check(z.refine(
    ({ version, value }) => (version === ABSENT) === (value === undefined),
    "expected a value exactly when there is a version",
  )),
  z.object({ type: z.literal("watch/change"), watch: count, base: token, version: token, patch }),
  z.object({ type: z.literal("watch/refused"), watch: count, error }),
  z.object({
    type: z.literal("commit/applied"),
    session: count,
    n: count,
    version: z.optional(token),
    result: z.optional(json),
  }),
  z.object({ type: z.literal("commit/failed"), session: count, n: count, error }),
]);

/**
 * A view nests documents this many levels down. Those levels don't count against the nesting limit.
 */
const WRAPPING = 3;

const parseFrame = frameParser(serverMessage);

/** A server's frame, checked whole before any of it is acted on. */
export function parseServerFrame(text: string): ServerMessage[] {
  const messages = parseFrame(text);
  for (const message of messages) {
    if (message.type === "watch/change") acceptPatch(message.patch, -WRAPPING);
    else if (message.type === "watch/document") acceptJson(message.value ?? null, -WRAPPING);
  }
  return messages;
}
