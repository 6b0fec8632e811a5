// Pattern code is synchronous, so the builders find their caller through one ambient frame.
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { AttachmentRule } from "../../protocol/blobs/holds.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { HandlerRun } from "../transaction/handler_run.ts";
import { misuse } from "../transaction/pattern_errors.ts";
import type { CellRuntime } from "./cell_runtime.ts";
import type { DocumentSchema } from "./document_schema.ts";

/** What a pattern's body returns. */
export type Outputs = Readonly<Record<string, unknown>>;

/** A piece's id, and what its body has declared and returned. */
export interface PieceOrigin {
  readonly id: string;
  /** Its collections that have a versioned schema, by what the names of their items start with. */
  versioned?: Map<DocumentName, DocumentSchema>;
  outputs?: Outputs;
  attachments?: AttachmentRule;
}

/** Where a computation or a handler was made. */
export interface Origin {
  readonly runtime: CellRuntime;
  /** The space of the piece in which it was made, if there is a piece. */
  readonly space?: DID;
  readonly piece?: PieceOrigin;
}

export type Frame =
  | { readonly kind: "body"; readonly origin: Origin }
  /** A computation that a handler reads runs inside that handler's `run`, and sees its writes. */
  | { readonly kind: "computation"; readonly origin: Origin; readonly run?: HandlerRun }
  | { readonly kind: "handler"; readonly origin: Origin; readonly run: HandlerRun };

let current: Frame | undefined;
let read: ValuesRead | undefined;

export function currentFrame(): Frame | undefined {
  return current;
}

/**
 * The objects that a frame has read through cells, with a nested list for each computed that it has
 * read.
 */
export type ValuesRead = ({ readonly value: object; readonly space: DID } | ValuesRead)[];

export function valuesRead(): ValuesRead | undefined {
  return current && (read ??= []);
}

/** Runs `code` in a frame, which adds to `reads` if they are given. */
export function inFrame<T>(frame: Frame, code: () => T, reads?: ValuesRead): T {
  const outer = current;
  const outerRead = read;
  current = frame;
  read = reads;
  try {
    return code();
  } finally {
    current = outer;
    read = outerRead;
  }
}

/**
 * The current frame. Throws unless a computation or a handler is running. `what` names the caller.
 */
export function runningFrame(what: string): Exclude<Frame, { kind: "body" }> {
  if (current && current.kind !== "body") return current;
  const why = current ? "A pattern's body is shared by every viewer and runs once, so" : "Here";
  throw misuse(`${why} ${what} has no answer: call it inside computed() or a handler`);
}

/** The current frame, for a caller that writes. Throws unless a handler is running. */
export function handlerFrame(what: string): Extract<Frame, { kind: "handler" }> {
  if (current?.kind === "handler") return current;
  throw misuse(`${what} changes data, so it must be called inside a handler, and before any await`);
}

/** The origin of the pattern code that is running. */
export function currentOrigin(what: string): Origin {
  if (current) return current.origin;
  throw misuse(`${what} belongs to a piece: call it inside the body of a pattern`);
}

/** Leaves every frame. For use after code was stopped without running its `finally` blocks. */
export function forgetFrames(): void {
  current = read = undefined;
}
