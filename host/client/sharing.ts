// The commits that change who may use a space.
import { type GrantOptions, type Level, parseGrant } from "../../protocol/access/access_list.ts";
import { parseRevoked } from "../../protocol/access/grantees.ts";
import {
  type InviteOptions,
  type NewInvite,
  newInvite,
  withdrawal,
} from "../../protocol/access/invites.ts";
import type { WaitOptions } from "../../protocol/async/abortable.ts";
import type { Commit } from "../../protocol/document/commit.ts";
import { parseDID } from "../../protocol/identity/did.ts";
import { splitSignal } from "../../protocol/input/options.ts";
import type { Core } from "../core/core.ts";
import { sendCommit } from "./requests.ts";

/** Builds and sends a client's grants, revokes, invites and deletions. */
export class SharingCommits {
  readonly #core: Core;

  constructor(core: Core) {
    this.#core = core;
  }

  grant(
    { space, principal, level }: { space: string; principal: string; level: Level },
    options?: GrantOptions & WaitOptions,
  ): Promise<void> {
    const [wait, rest] = splitSignal(options);
    const build = () => ({ writes: [], access: [parseGrant(principal, level, rest)] });
    return sendCommit(
      this.#core,
      { input: { kind: "grant", space, principal, level }, build },
      wait,
    );
  }

  revoke(space: string, principal: string, options?: WaitOptions): Promise<void> {
    const build = (): Commit => ({ writes: [], access: [[parseRevoked(principal), null]] });
    return sendCommit(this.#core, { input: { kind: "revoke", space, principal }, build }, options);
  }

  clear(space: string, principal: string, options?: WaitOptions): Promise<void> {
    const build = (): Commit => ({ writes: [], access: [[parseRevoked(principal), "CLEAR"]] });
    return sendCommit(this.#core, { input: { kind: "clear", space, principal }, build }, options);
  }

  async createInvite(space: string, options?: InviteOptions & WaitOptions): Promise<NewInvite> {
    const [wait, rest] = splitSignal(options);
    const [invite, commit] = newInvite(parseDID(space, "space"), rest);
    const build = () => commit;
    await sendCommit(this.#core, { input: { kind: "createInvite", space }, build }, wait);
    return invite;
  }

  withdrawInvite(space: string, invite: string, options?: WaitOptions): Promise<void> {
    const build = () => withdrawal(invite, parseDID(space, "space"));
    return sendCommit(this.#core, { input: { kind: "withdrawInvite", space }, build }, options);
  }

  recoverSpace(space: string, owner: string, options?: WaitOptions): Promise<void> {
    const build = (): Commit => ({
      writes: [],
      access: [[parseDID(owner, "owner"), "OWNER"]],
      recover: true,
    });
    return sendCommit(this.#core, { input: { kind: "recoverSpace", space }, build }, options);
  }

  deleteSpace(space: string, options?: WaitOptions): Promise<void> {
    const build = (): Commit => ({ writes: [], erase: true });
    return sendCommit(this.#core, { input: { kind: "deleteSpace", space }, build }, options);
  }
}
