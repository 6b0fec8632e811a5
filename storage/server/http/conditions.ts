// How entity tags become the reads of a commit, which the server checks as it applies that.
import { ABSENT, type Read, UNMATCHED, type Version } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { TOKEN } from "../../../protocol/wire/wire_values.ts";
import type { MemoryServer } from "../memory_server.ts";
import type { Exchange } from "./exchange.ts";
import { read } from "./one_shot.ts";

/** The version that an entity tag names. A proxy may have weakened the tag, and a person unquoted it. */
export function versionIn(tag: string): Version {
  const text = tag.trim().replace(/^(W\/)?"|"$/g, "");
  return text !== ABSENT && TOKEN.test(text) ? text : UNMATCHED;
}

/** Whether a list of entity tags names `version`. */
export function matches(tags: string | undefined, version: Version): boolean {
  if (tags === undefined || version === ABSENT) return false;
  return tags.split(",").some((tag) => isAny(tag) || versionIn(tag) === version);
}

function isAny(tag: string | undefined): boolean {
  return /^\s*"?\*"?\s*$/.test(tag ?? "");
}

/**
 * The reads for a request's `If-Match` and `If-None-Match`. A condition that fails is left to the
 * commit too, since a request that is repeated under its idempotency key has made it fail itself.
 */
export async function conditionOf(
  server: MemoryServer,
  exchange: Exchange,
  name: DocumentName,
): Promise<Read[] | undefined> {
  const { req } = exchange;
  const [match, noneMatch] = [req.header("if-match"), req.header("if-none-match")];
  if (noneMatch === undefined) {
    // A patch needs its document to exist in any case.
    if (match === undefined || (isAny(match) && req.method === "PATCH")) return undefined;
    if (!isAny(match) && !match.includes(",")) return [[name, versionIn(match)]];
  } else if (match === undefined && isAny(noneMatch)) return [[name, ABSENT]];
  const { version } = await read(server, exchange, name);
  const holds = (match === undefined || matches(match, version)) && !matches(noneMatch, version);
  return [[name, holds ? version : UNMATCHED]];
}
