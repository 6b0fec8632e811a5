import type { Access } from "../../../protocol/access/access_list.ts";
import type { Version } from "../../../protocol/document/commit.ts";
import { type DID, parseDID } from "../../../protocol/identity/did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { Settings } from "../../endpoint/settings.ts";
import { accessIn } from "../access/levels.ts";
import { allows } from "../access/policy.ts";
import type { Space } from "../cache/space.ts";
import type { StagedChanges } from "../commit/commit_hook.ts";
import type { Session } from "../sessions/session.ts";
import type { View } from "../views/view.ts";
import type { TellWatchers, ViewSource } from "../views/views.ts";
import { AnswerView } from "./answer_view.ts";

/** Who wants to know whose level, and where. The serving runtime asks as nobody, and may know anyone's. */
interface Question {
  readonly space: Space;
  readonly subject: DID;
  readonly asker: DID | undefined;
}

/** Another's level is told if the asker could work it out from the space's own list, or is an OWNER. */
function answer(settings: Settings, { space, subject, asker = subject }: Question): Access | null {
  if (typeof space.list !== "object") return null;
  const standsAlone = !space.parent && !space.tree?.graph.groupCount(space.did);
  const mayKnow = asker === subject || standsAlone ||
    allows(settings, { space, principal: asker, needs: "OWNER" });
  return mayKnow ? accessIn(space, subject) : null;
}

/** The view `["level", principal]`. A change goes out in the same frame as the commit that causes it. */
export class LevelViews implements ViewSource {
  readonly #settings: Settings;
  /** Each view is here under its space, its subject and its asker. */
  readonly #open = new SetMap<Space | DID, AnswerView>();

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  audienceOf({ peer, actor }: Session): string {
    return peer.isServing ? "" : actor.principal;
  }

  open({ peer, actor, openIn }: Session, [principal]: readonly Json[]): View {
    const question: Question = {
      space: openIn!,
      subject: parseDID(principal, "principal"),
      asker: peer.isServing ? undefined : actor.principal,
    };
    const keys = [question.space, question.subject, question.asker ?? question.subject];
    const stopped = () => keys.forEach((key) => this.#open.delete(key, view));
    const view: AnswerView = new AnswerView(() => answer(this.#settings, question), stopped);
    for (const key of keys) this.#open.add(key, view);
    return view;
  }

  committed({ affected }: StagedChanges): TellWatchers | undefined {
    if (affected.length === 0 || this.#open.size === 0) return undefined;
    return () => {
      const keys = affected.flatMap(({ spaces, principals }) => [
        ...spaces,
        ...principals.map(([, principal]) => principal),
      ]);
      for (const key of new Set(keys)) for (const view of this.#open.get(key)) view.update();
    };
  }

  holds(view: View, version: Version | null): boolean {
    return (view as AnswerView).holds(version);
  }
}
