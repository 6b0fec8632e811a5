// A client's check of what a server sends. Unknown fields are ignored, so a later release can add some.
import { ABSENT } from "../document/commit.ts";
import { MIN_FRAME_SIZE } from "../errors/limits.ts";
import { hasDIDSyntax } from "../identity/did.ts";
import { acceptJson, isJsonObject } from "../json/json.ts";
import { acceptPatch } from "../json/patch.ts";
import { malformed, messagesIn } from "./frame_text.ts";
import type { ServerMessage } from "./server_messages.ts";
import {
  firstInvalid,
  isAbsentOr,
  isArrayOf,
  isCount,
  isErrorData,
  isFlags,
  isOperation,
  isToken,
  type Validity,
} from "./wire_values.ts";

type Check<Message> = (
  message: Readonly<Record<string, unknown>>,
) => Validity<Omit<Message, "type" | "result">>;

/** The check of each type of message. A `result` may be any JSON. */
const CHECKS: { [Message in ServerMessage as Message["type"]]: Check<Message> } = {
  "hello": (
    { flags, audience, challenge, era, generation, heartbeat, frameSize, room, offline },
  ) => ({
    flags: isFlags(flags),
    audience: hasDIDSyntax(audience),
    challenge: isToken(challenge),
    era: isCount(era),
    generation: isToken(generation),
    heartbeat: isCount(heartbeat) && heartbeat >= 1 && heartbeat < 2 ** 31,
    frameSize: isCount(frameSize) && frameSize >= MIN_FRAME_SIZE,
    room: isCount(room),
    offline: offline === undefined || (isCount(offline) && offline >= 1),
  }),
  "ping": ({ era }) => ({ era: isCount(era) }),
  "synced": ({ era }) => ({ era: isCount(era) }),
  "synced/partly": ({ count, except }) => ({
    count: isCount(count),
    except: isArrayOf(isCount, except),
  }),
  "connection/challenge": ({ challenge }) => ({ challenge: isToken(challenge) }),
  "connection/refused": ({ principal, error }) => ({
    principal: hasDIDSyntax(principal),
    error: isErrorData(error),
  }),
  "connection/failed": ({ error }) => ({ error: isErrorData(error) }),
  "answer": ({ id, error }) => ({ id: isToken(id), error: isAbsentOr(isErrorData, error) }),
  "space/created": ({ space, error }) => ({
    space: hasDIDSyntax(space),
    error: isAbsentOr(isErrorData, error),
  }),
  "session/refused": ({ session, error, batch }) => ({
    session: isCount(session),
    error: isErrorData(error),
    batch: isAbsentOr(isCount, batch),
  }),
  "session/revoked": ({ session, reason }) => ({
    session: isCount(session),
    reason: reason === "unauthorized" || reason === "taken-over",
  }),
  "session/admissible": ({ session }) => ({ session: isCount(session) }),
  "session/available": ({ session }) => ({ session: isCount(session) }),
  "turn/granted": ({ session }) => ({ session: isCount(session) }),
  "watch/document": ({ watch, version, value }) => ({
    watch: isCount(watch),
    version: isToken(version),
    value: (value === undefined) === (version === ABSENT),
  }),
  "watch/change": ({ watch, base, version, patch }) => ({
    watch: isCount(watch),
    base: isToken(base),
    version: isToken(version),
    patch: isArrayOf(isOperation, patch),
  }),
  "watch/refused": ({ watch, error }) => ({ watch: isCount(watch), error: isErrorData(error) }),
  "commit/applied": ({ session, n, version }) => ({
    session: isCount(session),
    n: isCount(n),
    version: isAbsentOr(isToken, version),
  }),
  "commit/failed": ({ session, n, error }) => ({
    session: isCount(session),
    n: isCount(n),
    error: isErrorData(error),
  }),
};

const CHECKS_BY_TYPE = new Map<unknown, Check<unknown>>(Object.entries(CHECKS));

/**
 * A view nests documents this many levels down. Those levels don't count against the nesting limit.
 */
const WRAPPING = 3;

/** A server's frame, checked whole before any of it is acted on. */
export function parseServerFrame(text: string): ServerMessage[] {
  const messages = messagesIn(text);
  // Messages come in runs of one type, and comparing a type is cheaper than looking it up.
  let type: unknown;
  let check: Check<unknown> | undefined;
  for (let index = 0; index < messages.length; index++) {
    const message = messages[index];
    if (!isJsonObject(message)) throw malformed(`[${index}]: expected an object`);
    if (message.type !== type) check = CHECKS_BY_TYPE.get(type = message.type);
    if (!check) throw malformed(`[${index}].type: expected the type of a server's message`);
    const field = firstInvalid(check(message));
    if (field) throw malformed(`[${index}].${field} is not valid in this "${type}" message`);
    acceptValues(message as ServerMessage);
  }
  return messages as ServerMessage[];
}

function acceptValues(message: ServerMessage): void {
  if (message.type === "watch/change") acceptPatch(message.patch, -WRAPPING);
  else if (message.type === "watch/document") acceptJson(message.value ?? null, -WRAPPING);
}
