import {
  type Access,
  type GrantOptions,
  type Level,
  type Members,
  parseGrant,
} from "../../protocol/access/access_list.ts";
import type { SpaceEntry } from "../../protocol/access/directory.ts";
import type { AccessExplanation } from "../../protocol/access/explanation.ts";
import { parsePrincipal, parseRevoked } from "../../protocol/access/grantees.ts";
import {
  type HistoryOptions,
  type HistoryPage,
  historyRange,
} from "../../protocol/access/history.ts";
import {
  acceptance,
  type Invite,
  type InviteOptions,
  type NewInvite,
  newInvite,
  withdrawal,
} from "../../protocol/access/invites.ts";
import type { RetryResult } from "../../protocol/access/retry_result.ts";
import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import type { Commit } from "../../protocol/document/commit.ts";
import { parseDID } from "../../protocol/identity/did.ts";
import { checkOptions, splitSignal, WAIT_OPTIONS } from "../../protocol/input/options.ts";
import { deepFreeze } from "../../protocol/json/json.ts";
import { type Core, coreOf } from "../core/core.ts";
import { AccessHandle, type LiveAccess } from "../handles/access.ts";
import type { LiveView } from "../handles/live_view.ts";
import {
  ExplanationHandle,
  HistoryHandle,
  InvitesHandle,
  type LiveHistory,
} from "../handles/sharing.ts";
import { SpacesHandle } from "../handles/spaces.ts";
import { callServer, sendCommit } from "./requests.ts";
import { ServiceMethods } from "./service_methods.ts";

/** The methods of a `RuntimeClient` that show or change who may use a space. */
export abstract class SharingMethods extends ServiceMethods {
  /** This principal's level in a space, or `"none"`. */
  spaceAccess(space: string): LiveAccess<Access> {
    return new AccessHandle(this.#core, parseDID(space, "space"), "access");
  }

  /** A space's members. It is `undefined` for a principal who is not let in. */
  spaceMembers(space: string): LiveAccess<Members> {
    return new AccessHandle(this.#core, parseDID(space, "space"), "members");
  }

  /**
   * Gives a level to a principal, to a group, or with `"*"` to everyone else. A grant can also lower a level.
   */
  grantSpaceAccess(
    space: string,
    principal: string,
    level: Level,
    options?: GrantOptions & WaitOptions,
  ): Promise<void> {
    const [wait, rest] = splitSignal(options);
    const input = { kind: "grant", space, principal, level } as const;
    const build = () => ({ writes: [], access: [parseGrant(principal, level, rest)] });
    return sendCommit(this.#core, { input, build }, wait);
  }

  /** Removes a principal from a space and its descendants. Nothing that is committed afterwards reaches them. */
  revokeSpaceAccess(space: string, principal: string, options?: WaitOptions): Promise<void> {
    const build = (): Commit => ({ writes: [], access: [[parseRevoked(principal), null]] });
    return sendCommit(this.#core, { input: { kind: "revoke", space, principal }, build }, options);
  }

  /** Removes an entry, or the mark that a revoke has left, so that groups and `"*"` decide again. It needs OWNER. */
  clearSpaceAccess(space: string, principal: string, options?: WaitOptions): Promise<void> {
    const build = (): Commit => ({ writes: [], access: [[parseRevoked(principal), "CLEAR"]] });
    return sendCommit(this.#core, { input: { kind: "clear", space, principal }, build }, options);
  }

  /** Deletes a space and its descendants for good, and removes everyone from them. It needs OWNER. */
  async deleteSpace(space: string, options?: WaitOptions): Promise<void> {
    const build = (): Commit => ({ writes: [], erase: true });
    await sendCommit(this.#core, { input: { kind: "deleteSpace", space }, build }, options);
    // A deleted home space starts again empty, and the next call should find it open.
    if (parseDID(space, "space") === this.principal) await this.retrySpaceAccess(space, options);
  }

  /**
   * A principal's level, and the entries that decide it. Anyone but an OWNER is told only their own level.
   * With only a space it is about the caller. A principal that is `undefined` is refused, so that the
   * caller's level is never taken for another's.
   */
  async explainAccess(
    space: string,
    ...about: [] | [principal: string, options?: WaitOptions]
  ): Promise<AccessExplanation> {
    const [principal, options] = about.length === 0 ? [this.principal] : about;
    const args = { principal: parsePrincipal(principal) };
    return await callServer(this.#core, { space, kind: "explain", args }, options);
  }

  /** The same explanation, live. The state is `denied` for all but owners. */
  spaceExplanation(space: string, principal: string): LiveView<AccessExplanation> {
    return new ExplanationHandle(this.#core, parseDID(space, "space"), parsePrincipal(principal));
  }

  /** Makes an invite, which lets whoever has its token join. It needs OWNER. */
  async createInvite(space: string, options?: InviteOptions & WaitOptions): Promise<NewInvite> {
    const [wait, rest] = splitSignal(options);
    const [invite, commit] = newInvite(parseDID(space, "space"), rest);
    const build = () => commit;
    await sendCommit(this.#core, { input: { kind: "createInvite", space }, build }, wait);
    return invite;
  }

  /** Joins an invite's space. Accepting never lowers a member's level. */
  async acceptInvite(token: string, options?: WaitOptions): Promise<SpaceEntry> {
    const { space, ...args } = acceptance(token);
    checkOptions(options, WAIT_OPTIONS, "acceptInvite");
    const { device, requests } = this.#core;
    const keep = () => requests.send({ kind: "acceptInvite", space, ...args })[1];
    const joined = device.isKeeping
      ? deepFreeze(await abortable(options, keep) as SpaceEntry)
      : await callServer(this.#core, { space, kind: "accept", args }, options);
    await this.retrySpaceAccess(space, options);
    return joined;
  }

  /** The invites that can still be accepted, oldest first. It needs OWNER. */
  invites(space: string, options?: WaitOptions): Promise<readonly Invite[]> {
    return callServer(this.#core, { space, kind: "invites", args: {} }, options);
  }

  /** The same invites, live. The state is `denied` for all but owners. */
  spaceInvites(space: string): LiveView<readonly Invite[]> {
    return new InvitesHandle(this.#core, parseDID(space, "space"));
  }

  /** Withdraws an invite, by its id or its token. Those who have accepted it stay. It needs OWNER. */
  withdrawInvite(space: string, invite: string, options?: WaitOptions): Promise<void> {
    const build = () => withdrawal(invite, parseDID(space, "space"));
    return sendCommit(this.#core, { input: { kind: "withdrawInvite", space }, build }, options);
  }

  /** Who granted or revoked what, and when, newest first. It needs OWNER. */
  async accessHistory(space: string, options?: HistoryOptions & WaitOptions): Promise<HistoryPage> {
    checkOptions(options, ["limit", "after", "principal", "signal"], "accessHistory");
    const call = { space, kind: "history", args: historyRange(options) } as const;
    return await callServer(this.#core, call, { signal: options?.signal });
  }

  /** The newest `limit` records of that history, live. The state is `denied` for all but owners. */
  spaceHistory(space: string, options?: Pick<HistoryOptions, "limit" | "principal">): LiveHistory {
    checkOptions(options, ["limit", "principal"], "spaceHistory");
    return new HistoryHandle(this.#core, parseDID(space, "space"), historyRange(options));
  }

  /** The spaces that admit this principal other than by `"*"`, with their level in each, in the order of their DIDs. */
  spaces(): LiveView<readonly SpaceEntry[]> {
    return new SpacesHandle(this.#core, this.principal);
  }

  /** Asks once more for a refused space. All who call while the attempt is in flight share it. */
  retrySpaceAccess(space: string, options?: WaitOptions): Promise<RetryResult> {
    const shared = options ? undefined : this.#core.retries.join(space);
    if (shared) return shared;
    try {
      checkOptions(options, WAIT_OPTIONS, "retrySpaceAccess");
      const did = parseDID(space, "space");
      const { mirror, retries } = this.#core;
      if (!retries.join(did)) mirror.rewatchFailed(did);
      return abortable(options, () => retries.run(did));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  get #core(): Core {
    return coreOf(this);
  }
}
