// @ts-types="@types/react"
import { useMemo } from "react";
import type { SpaceEntry } from "../../protocol/access/directory.ts";
import type { AccessRecord, HistoryPage } from "../../protocol/access/history.ts";
import type { Invite, InviteOptions, NewInvite } from "../../protocol/access/invites.ts";
import type { CellState } from "../handles/cell_state.ts";
import { useClient, useLive } from "./hooks.ts";
import { type AnswerState, OwnersAnswer } from "./owners_answer.ts";

/** What changes a space's invites. The list shows a change once its promise has resolved. */
export interface InviteActions {
  /** As `client.createInvite`. */
  create(options?: InviteOptions): Promise<NewInvite>;
  /** As `client.withdrawInvite`. */
  withdraw(invite: string): Promise<void>;
  /** Picks up what other owners and devices have made or withdrawn, and what has expired. */
  reload(): Promise<void>;
}

/** What loads a history. A failure shows in its state, and does not reject. */
export interface HistoryActions {
  /** Adds the next page to `items`. */
  more(): Promise<void>;
  /** Asks again for the pages that are shown. */
  reload(): Promise<void>;
}

/** The spaces that name this principal, with their level in each. */
export function useSpaces(): CellState<readonly SpaceEntry[]> {
  const client = useClient();
  return useLive(useMemo(() => client.spaces(), [client]));
}

/** A space's open invites. It is `denied` for all but owners. */
export function useInvites(
  space: string,
): [state: AnswerState<readonly Invite[]>, actions: InviteActions] {
  const client = useClient();
  const [answer, actions] = useMemo(() => {
    const answer = new OwnersAnswer(client, space, (signal) => client.invites(space, { signal }));
    const { reload } = answer;
    const actions: InviteActions = {
      create: (options) => client.createInvite(space, options).finally(reload),
      withdraw: (invite) => client.withdrawInvite(space, invite).finally(reload),
      reload,
    };
    return [answer, actions] as const;
  }, [client, space]);
  return [useLive(answer), actions];
}

/** A space's newest grants and revokes, `limit` to a page. It is `denied` for all but owners. */
export function useAccessHistory(
  space: string,
  { limit }: { readonly limit?: number } = {},
): [state: AnswerState<HistoryPage>, actions: HistoryActions] {
  const client = useClient();
  const [answer, actions] = useMemo(() => {
    let pages = 1;
    // Reload from the newest page each time, so that a new record leaves no gap between two pages.
    const answer = new OwnersAnswer<HistoryPage>(client, space, async (signal) => {
      const items: AccessRecord[] = [];
      for (let read = 1, after: string | undefined;; read++) {
        const page = await client.accessHistory(space, { limit, after, signal });
        items.push(...page.items);
        if (read === pages || !page.next) return { ...page, items };
        after = page.next;
      }
    });
    const { reload } = answer;
    return [answer, { more: () => (pages++, reload()), reload }] as const;
  }, [client, space, limit]);
  return [useLive(answer), actions];
}
