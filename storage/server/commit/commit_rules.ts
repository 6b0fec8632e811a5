// What a commit must keep to. Each check throws the error that its author is sent.
import type { CommitMessage } from "../../../protocol/wire/client_messages.ts";
import { ABSENT, type Requirement } from "../../../protocol/document/commit.ts";
import {
  type DocumentName,
  idOf,
  isKeyName,
  isViewName,
} from "../../../protocol/document/document_name.ts";
import { principalOfKey } from "../../../protocol/document/instance_key.ts";
import { overLimit, quote, ValidationError } from "../../../protocol/errors/errors.ts";
import type { Limits } from "../../../protocol/errors/limits.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { acceptPatch, type Patch } from "../../../protocol/json/patch.ts";
import { idTaken } from "../../../protocol/pieces/pieces.ts";
import { storedBytes } from "../cache/json_size.ts";
import type { Space } from "../cache/space.ts";
import type { PersonalGrowth } from "../access/personal_allowance.ts";
import { demand, levelNeededFor, refuseDeleted } from "../access/policy.ts";
import type { Session } from "../sessions/session.ts";
import type { Settings } from "../../endpoint/settings.ts";
import type { StagedDocument } from "./staged_document.ts";
import { knownMeasures } from "../cache/large_values.ts";

/** A patch that has been attempted on a document. */
export type Edit = readonly [StagedDocument, Patch];

type Write = CommitMessage["writes"][number];

export function checkRights(
  commit: CommitMessage,
  { actor }: Session,
  space: Space,
  settings: Settings,
): void {
  const principal = commit.as ?? actor.principal;
  if (commit.oversize) throw overLimit("The write", "frameSize", settings.limits.frameSize);
  const request = { space, principal, needs: levelNeededFor(commit, principal, space) };
  demand(settings, request);
  if (!commit.recover) {
    if (request.needs === "OWNER" && !commit.erase) refuseDeleted(settings, request);
  } else if (space.list !== "deleted" || !commit.access?.length) {
    const message = "Only a deleted space can be recovered, and it needs an owner";
    throw new ValidationError(message, { code: "commit", space: space.did });
  }
}

/** Whether a commit can be seen, before it is applied, to do nothing but delete, revoke and withdraw. */
export function onlyRemoves({ writes, access = [], invites = [] }: CommitMessage): boolean {
  return writes.every(([, patch]) => patch.every(([kind]) => kind === "delete")) &&
    [...access, ...invites].every(([, given]) => !given);
}

export function checkDistinct(writes: readonly Write[]): void {
  if (writes.length > 1 && new Set(writes.map(([name]) => name)).size < writes.length) {
    throw new ValidationError("A commit may name each document only once", { code: "commit" });
  }
}

export function checkWrite(
  [name, patch]: Write,
  staged: StagedDocument,
  session: Session,
  mustBeNew: ReadonlySet<DocumentName> | undefined,
): void {
  if (staged.document === staged.document.container.listDocument) {
    const message = "The access list changes only by a grant or a revoke";
    throw new ValidationError(message, { code: "accessList" });
  }
  if (isViewName(name) || (isKeyName(name) && !session.peer.isServing)) {
    throw new ValidationError(`The document ${quote(name)} can't be written`, {
      code: "commit",
    });
  }
  if (mustBeNew?.has(name) && staged.version !== ABSENT) {
    throw idTaken(session.space, idOf(name));
  }
  if (patch.length === 0) throw new ValidationError("A patch is empty", { code: "commit" });
  // A value that has been measured was checked then.
  acceptPatch(patch.every(isUnmeasured) ? patch : patch.filter(isUnmeasured));
}

export function checkRequired(
  requirements: readonly Requirement[],
  { draft }: StagedDocument,
): void {
  const isMet = ({ path, atLeast }: Requirement) => {
    const value = draft.peek(path);
    return atLeast === undefined
      ? value !== undefined
      : typeof value === "number" && value >= atLeast;
  };
  if (requirements.every(isMet)) return;
  throw new ValidationError("The write builds on an earlier one that was not applied, or is gone", {
    code: "commit",
  });
}

function isUnmeasured(operation: Patch[number]): boolean {
  return !knownMeasures(operation[2]);
}

/** Returns how much the space grows, and each principal's personal documents. What shrinks passes any limit. */
export function checkSizes(
  edits: Edit[],
  exempt: boolean,
  { documentBytes }: Limits,
): { growth: number; personal?: PersonalGrowth } {
  let growth = 0;
  let personal: Map<DID, number> | undefined;
  for (const [{ document: { key }, draft, size, triedSize }] of edits) {
    const newSize = draft.exists ? triedSize : 0;
    if (newSize > documentBytes && newSize > size && !exempt) {
      throw overLimit(`A document of ${newSize} bytes`, "documentBytes", documentBytes);
    }
    const added = storedBytes(key, newSize) - storedBytes(key, size);
    const holder = key[0] === ":" ? undefined : principalOfKey(key);
    growth += added;
    if (holder) {
      personal = (personal ?? new Map()).set(holder, (personal?.get(holder) ?? 0) + added);
    }
  }
  return { growth, personal };
}
