import { type GrantOptions, type Level, parseGrant, parseGrantee } from "./access_list.ts";
import type { WaitOptions } from "../async/abortable.ts";
import type { Commit } from "../document/commit.ts";
import { parseDID } from "../identity/did.ts";
import { checkOptions, splitSignal } from "../input/options.ts";
import { type HistoryOptions, type HistoryPage, historyQuestion } from "./history.ts";
import {
  type Invite,
  type InviteOptions,
  type NewInvite,
  newInvite,
  withdrawal,
} from "./invites.ts";
import type { Question } from "./question.ts";
import type { WriteInput } from "../errors/write_input.ts";

/** How a client reaches the server about a space. */
export interface SharingRoute {
  /** Sends the commit that `build` returns. If `build` throws, the promise rejects. */
  commit(input: WriteInput, options: WaitOptions | undefined, build: () => Commit): Promise<void>;
  ask(space: string, question: Question, options: WaitOptions | undefined): Promise<unknown>;
}

/** The calls about a space's members and invites, for both `RuntimeClient` and `PiecesController`. */
export class SharingCalls {
  readonly #route: SharingRoute;

  constructor(route: SharingRoute) {
    this.#route = route;
  }

  grant(
    { space, principal, level }: { space: string; principal: string; level: Level },
    options?: GrantOptions & WaitOptions,
  ): Promise<void> {
    const [wait, rest] = splitSignal(options);
    const build = () => ({ writes: [], access: [parseGrant(principal, level, rest)] });
    return this.#route.commit({ kind: "grant", space, principal, level }, wait, build);
  }

  revoke(space: string, principal: string, options?: WaitOptions): Promise<void> {
    const build = (): Commit => ({ writes: [], access: [[parseGrantee(principal), null]] });
    return this.#route.commit({ kind: "revoke", space, principal }, options, build);
  }

  async createInvite(space: string, options?: InviteOptions & WaitOptions): Promise<NewInvite> {
    const [wait, rest] = splitSignal(options);
    const [invite, commit] = newInvite(parseDID(space, "space"), rest);
    await this.#route.commit({ kind: "createInvite", space }, wait, () => commit);
    return invite;
  }

  invites(space: string, options?: WaitOptions): Promise<readonly Invite[]> {
    return this.#route.ask(space, { kind: "invites" }, options) as Promise<Invite[]>;
  }

  withdrawInvite(space: string, invite: string, options?: WaitOptions): Promise<void> {
    const build = () => withdrawal(invite, parseDID(space, "space"));
    return this.#route.commit({ kind: "withdrawInvite", space }, options, build);
  }

  async accessHistory(space: string, options?: HistoryOptions & WaitOptions): Promise<HistoryPage> {
    checkOptions(options, ["limit", "after", "signal"], "accessHistory");
    const [wait] = splitSignal(options);
    return await this.#route.ask(space, historyQuestion(options), wait) as HistoryPage;
  }

  deleteSpace(space: string, options?: WaitOptions): Promise<void> {
    const build = (): Commit => ({ writes: [], erase: true });
    return this.#route.commit({ kind: "deleteSpace", space }, options, build);
  }
}
