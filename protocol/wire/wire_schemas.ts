// The parts that the schemas of a client's messages are made of, and the server's reader of a frame.
import * as z from "zod/mini";
import { type DID, hasDIDSyntax } from "../identity/did.ts";
import type { ErrorData } from "../errors/error_data.ts";
import { MAX_ID_LENGTH } from "../errors/limits.ts";
import { formatPath, type Json, type Path } from "../json/json.ts";
import type { Operation } from "../json/patch.ts";
import { MAX_SLICE } from "../migration/types.ts";
import type { Flags } from "./flags.ts";
import { malformed, messagesIn } from "./frame_text.ts";
import { isErrorData, isFlags, isOperation, TOKEN } from "./wire_values.ts";

export const did = z.custom<DID>(hasDIDSyntax, "expected a DID");
export const count = z.int().check(z.minimum(0));
export const token = z.string().check(z.regex(TOKEN));

/** A slice of a collection: see `SliceRange`. */
export const sliceRange = z.object({
  collection: z.string().check(z.maxLength(MAX_ID_LENGTH), z.regex(/^(user)?:item:[^/]+\/$/)),
  after: z.optional(z.string().check(z.maxLength(MAX_ID_LENGTH))),
  limit: count.check(z.minimum(1), z.maximum(MAX_SLICE)),
});

/** Any value. `acceptJson` checks it later, because it bounds the depth that it walks. */
export const json = z.any() as z.ZodMiniType<Json>;

export const patch = z.array(z.custom<Operation>(isOperation, "expected an operation"));
export const error = z.custom<ErrorData>(isErrorData, "expected an error");
export const flags = z.custom<Flags>(isFlags, "expected flags with a dataModel");

/**
 * How many characters a parser reads before it compiles its schema. Compiling takes some
 * milliseconds, which would be wasted on a program that reads only a few messages.
 */
const INTERPRETED_CHARACTERS = 4096;

/** Reads frames. Each method throws a `ProtocolError` that says what is wrong. */
export interface FrameParser<Message> {
  (text: string): Message[];
  /** For messages that are parsed already, and that start at index `first` of a long frame. */
  check(messages: unknown[], first: number): Message[];
}

/** Makes a reader of frames. Where code can't be compiled, zod interprets. */
export function frameParser<Message>(schema: z.ZodMiniType<Message>): FrameParser<Message> {
  let compiled: z.ZodMiniType | undefined;
  let read = 0;
  const schemaAfter = (length: number) =>
    compiled ?? ((read += length) > INTERPRETED_CHARACTERS ? compiled = z.compile(schema) : schema);
  const parse = (text: string) => checkAll<Message>(messagesIn(text), 0, schemaAfter(text.length));
  const check = (messages: unknown[], first: number) =>
    checkAll<Message>(messages, first, schemaAfter(Infinity));
  return Object.assign(parse, { check });
}

function checkAll<Message>(messages: unknown[], first: number, schema: z.ZodMiniType): Message[] {
  for (let i = 0; i < messages.length; i++) {
    if (z.validate(schema, messages[i])) continue;
    throw malformed(describeFault(messages[i], first + i, schema));
  }
  return messages as Message[];
}

function describeFault(message: unknown, index: number, schema: z.ZodMiniType): string {
  // A full parse lists every fault, which for a huge message is a huge list: give it a sample.
  const [issue] = z.safeParse(schema, sample(message, 0)).error?.issues ?? [];
  const where = formatPath([index, ...(issue?.path ?? []) as Path]);
  if (!issue) return `${where} has a malformed entry`;
  if (issue.code === "custom") return `${where}: ${issue.message}`;
  return `${where}: ${"expected" in issue ? `expected ${issue.expected}` : issue.code}`;
}

function sample(value: unknown, depth: number): unknown {
  if (typeof value !== "object" || value === null || depth > 6) return value;
  if (Array.isArray(value)) return value.slice(0, 8).map((item) => sample(item, depth + 1));
  if (depth > 0) return value;
  const fields = Object.entries(value).slice(0, 32);
  return Object.fromEntries(fields.map(([key, item]) => [key, sample(item, depth + 1)]));
}
