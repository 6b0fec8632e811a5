import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { announceGrants } from "../sessions/admission.ts";
import type { Context } from "../rounds/context.ts";
import type { Session } from "../sessions/session.ts";
import type { Settings } from "../../endpoint/settings.ts";
import type { Document, Space } from "../cache/space.ts";
import type { Version } from "../../../protocol/document/commit.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { AccessEffects } from "./staged_access.ts";
import type { QueuedCommit } from "./turns.ts";
import { sendChange } from "../sessions/watch_messages.ts";

/** What an applied commit did, for those who watch. */
export interface Effects {
  readonly version: Version;
  readonly changes: readonly {
    readonly document: Document;
    readonly base: Version;
    readonly version: Version;
    readonly patch: Patch;
  }[];
  /** Set if it changed a list. */
  readonly access?: AccessEffects;
}

/** The decision on one commit. With neither `effects` nor `error`, it was applied earlier. */
export interface Verdict {
  readonly session: Session;
  readonly space: Space;
  readonly n: number;
  readonly effects?: Effects;
  readonly error?: ErrorData;
  readonly result?: Json;
  /** The decisions on other sessions' commits that this one stands for, as an effect does for an event. */
  readonly senders?: readonly Verdict[];
  /** The first of those commits. A `sync` behind it waits for what follows from this one. */
  readonly cause?: QueuedCommit;
}

/**
 * Tells everyone of one durable commit. Those whom it revokes lose their watches before its changes
 * go out, and its author hears the outcome before their own revocation.
 */
export function publish({ settings, commits, active }: Context, verdict: Verdict): void {
  commits[verdict.error ? "failed" : "applied"]++;
  active.note(verdict.session.actor.principal);
  const { space, effects } = verdict;
  answer(verdict);
  verdict.senders?.forEach(answer);
  if (effects) publishEffects(settings, space, effects, verdict.session);
}

export function publishEffects(
  settings: Settings,
  space: Space,
  { access, changes }: Effects,
  author?: Session,
): void {
  publishAround(settings, access, () => {
    for (const change of changes) {
      const { document } = change;
      // The author has its own patches, except the list's, which the server works out.
      sendChange(document.watchers, change, document === space.listDocument ? undefined : author);
    }
  });
}

/** Shuts sessions out before `sendChanges`, and announces grants after it. */
export function publishAround(
  settings: Settings,
  access: AccessEffects | undefined,
  sendChanges: () => void,
): void {
  if (access) revokeAll(settings, access.revoked);
  sendChanges();
  if (access) announceGrants(settings, [...access.refused, ...access.revoked]);
}

export function revokeAll(settings: Settings, sessions: readonly Session[]): void {
  for (const session of sessions) {
    if (!session.openIn) continue;
    settings.log({
      event: "access.revoked",
      space: session.space,
      principal: session.actor.principal,
    });
    session.revoke("unauthorized");
  }
}

function answer({ session, n, effects, error, result }: Verdict): void {
  if (!session.openIn) return;
  const { peer: { outbox }, handle } = session;
  if (error) return outbox.send({ type: "commit/failed", session: handle, n, error });
  if (result !== undefined) {
    return outbox.send({ type: "commit/applied", session: handle, n, result });
  }
  const version = effects ? `,"version":"${effects.version}"` : "";
  outbox.sendText(`{"type":"commit/applied","session":${handle},"n":${n}${version}}`);
}
