// The parts that messages in both directions are made of, and the reader of a frame.
import * as z from "zod/mini";
import { type DID, hasDIDSyntax } from "../identity/did.ts";
import { messageOf, ProtocolError } from "../errors/errors.ts";
import { formatPath, type Json, type Path } from "../json/json.ts";

export const did = z.custom<DID>(hasDIDSyntax, "expected a DID");
export const count = z.int().check(z.minimum(0));
export const token = z.string().check(z.regex(/^[\w.-]{0,128}$/));
export const path = z.array(z.union([z.string(), count]));

/** Any value. `acceptJson` checks it later, because it bounds the depth that it walks. */
export const json = z.any() as z.ZodMiniType<Json>;

export const patch = z.array(z.union([
  z.tuple([z.literal(["set", "default"]), path, json]),
  z.tuple([z.literal("increment"), path, z.number()]),
  z.tuple([z.literal("push"), path, z.array(json)]),
  z.tuple([z.literal("delete"), path]),
  z.tuple([z.literal("splice"), path, z.array(json), count, count]),
]));

export const error = z.object({
  name: z.string(),
  message: z.string(),
  retriable: z.optional(z.boolean()),
  code: z.optional(z.string()),
  space: z.optional(did),
  path: z.optional(path),
  max: z.optional(z.number()),
  outcome: z.optional(z.enum(["rejected", "partial", "unknown"])),
  changed: z.optional(z.array(did)),
});

export const flags = z.object({
  dataModel: count,
  sessionHoldings: z.optional(z.boolean()),
  admissionNotice: z.optional(z.boolean()),
  partialSync: z.optional(z.boolean()),
  serving: z.optional(z.boolean()),
});

/**
 * How many characters a parser reads before it compiles its schema. Compiling takes some
 * milliseconds, which would be wasted on a program that reads only a few messages.
 */
const INTERPRETED_CHARACTERS = 4096;

/** Reads one direction's frames. Each method throws a `ProtocolError` that says what is wrong. */
export interface FrameParser<Message> {
  (text: string): Message[];
  /** For messages that are parsed already, and that start at index `first` of a long frame. */
  check(messages: unknown[], first: number): Message[];
}

/** Makes the reader of one direction's frames. Where code can't be compiled, zod interprets. */
export function frameParser<Message>(schema: z.ZodMiniType<Message>): FrameParser<Message> {
  let compiled: z.ZodMiniType | undefined;
  let read = 0;
  const schemaAfter = (length: number) =>
    compiled ?? ((read += length) > INTERPRETED_CHARACTERS ? compiled = z.compile(schema) : schema);
  const parse = (text: string) => checkAll<Message>(parseArray(text), 0, schemaAfter(text.length));
  const check = (messages: unknown[], first: number) =>
    checkAll<Message>(messages, first, schemaAfter(Infinity));
  return Object.assign(parse, { check });
}

export function notJson(error: unknown): ProtocolError {
  return malformed(`it is not JSON (${messageOf(error).slice(0, 100)})`);
}

function parseArray(text: string): unknown[] {
  let frame: unknown;
  try {
    frame = JSON.parse(text);
  } catch (error) {
    throw notJson(error);
  }
  if (!Array.isArray(frame)) throw malformed("it is not an array of messages");
  return frame;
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

function malformed(problem: string): ProtocolError {
  return new ProtocolError(`Can't read a frame: ${problem}`, { code: "malformed" });
}
