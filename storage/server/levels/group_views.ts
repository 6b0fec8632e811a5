import type { Version } from "../../../protocol/document/commit.ts";
import { type DID, parseDID } from "../../../protocol/identity/did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import { isInGroup } from "../access/levels.ts";
import type { StagedChanges } from "../commit/commit_hook.ts";
import type { Session } from "../sessions/session.ts";
import type { View } from "../views/view.ts";
import type { TellWatchers, ViewSource } from "../views/views.ts";
import { AnswerView } from "./answer_view.ts";

/**
 * The view `["inGroup", group, principal]`. It is `false` for a group of another tree, and for a
 * client that asks about someone else, so it tells of no roster.
 */
export class GroupViews implements ViewSource {
  /** Each view is here under its group and under its principal. */
  readonly #open = new SetMap<DID, AnswerView>();

  audienceOf({ peer, actor }: Session): string {
    return peer.isServing ? "" : actor.principal;
  }

  open({ peer, actor, openIn: space }: Session, parameters: readonly Json[]): View {
    const keys = [parseDID(parameters[0], "group"), parseDID(parameters[1], "principal")];
    const [group, principal] = keys;
    const mayKnow = peer.isServing || principal === actor.principal;
    const view: AnswerView = new AnswerView(
      () => mayKnow && isInGroup(space!, group, principal),
      () => keys.forEach((key) => this.#open.delete(key, view)),
    );
    for (const key of keys) this.#open.add(key, view);
    return view;
  }

  committed({ affected, access }: StagedChanges): TellWatchers | undefined {
    if (affected.length + access.length === 0 || this.#open.size === 0) return undefined;
    return () => {
      // A group that has just been made is only in the log of access.
      const keys = new Set(access.map(({ space }) => space));
      for (const { spaces, principals } of affected) {
        for (const { did } of spaces) keys.add(did);
        for (const [, principal] of principals) keys.add(principal);
      }
      for (const key of keys) for (const view of this.#open.get(key)) view.update();
    };
  }

  holds(view: View, version: Version | null): boolean {
    return (view as AnswerView).holds(version);
  }
}
