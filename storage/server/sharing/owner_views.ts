import { isNamed } from "../../../protocol/access/grantees.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { rootOf } from "../../../protocol/identity/space_did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { StagedChanges } from "../commit/commit_hook.ts";
import type { Context } from "../rounds/context.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { Session } from "../sessions/session.ts";
import type { View } from "../views/view.ts";
import type { TellWatchers, ViewSource } from "../views/views.ts";
import { OwnerView, type ViewReader } from "./owner_view.ts";

/** What sets one kind of view for owners apart from another. */
export interface OwnerViewKind {
  /** Checks a view's parameters, and returns what makes its readers. */
  readersFor(parameters: readonly Json[], asker: DID): () => ViewReader;
  /** The spaces in which a batch of commits may have changed the content. */
  changedIn(changes: StagedChanges): readonly DID[];
}

/** Stands for the keys of groups, of parents and `"*"`, whose entries can concern any principal. */
const ANY_PRINCIPAL = "";

/** Opens the views of one kind that only owners may see, and tells them of commits. */
export class OwnerViews implements ViewSource {
  readonly #server: { readonly context: Context; readonly tasks: Tasks };
  readonly #kind: OwnerViewKind;
  /** By the root of their space's tree, since a change anywhere in that can change who is an owner. */
  readonly #open = new SetMap<DID, OwnerView>();

  constructor(context: Context, tasks: Tasks, kind: OwnerViewKind) {
    this.#server = { context, tasks };
    this.#kind = kind;
    context.accessFeed.barListeners.add((principals) => {
      for (const root of this.#open.keys()) {
        for (const view of this.#open.get(root)) {
          if (view.subject && principals.has(view.subject as DID)) view.refresh();
        }
      }
    });
  }

  audienceOf({ actor }: Session): string {
    return actor.key;
  }

  open(session: Session, parameters: readonly Json[]): View {
    const view: OwnerView = new OwnerView(session, {
      ...this.#server,
      newReader: this.#kind.readersFor(parameters, session.actor.principal),
      stopped: () => this.#open.delete(rootOf(session.space), view),
    });
    this.#open.add(rootOf(session.space), view);
    return view;
  }

  committed(changes: StagedChanges): TellWatchers | undefined {
    if (this.#open.size === 0) return undefined;
    const changed = new Set(this.#kind.changedIn(changes));
    const concerned = new Set(
      [...changed, ...changes.access.map(({ space }) => space)].map(rootOf),
    );
    if (concerned.size === 0) return undefined;
    const keysByRoot = new SetMap<DID, string>();
    for (const { space, grantee } of changes.access) {
      keysByRoot.add(rootOf(space), isNamed(grantee) ? grantee : ANY_PRINCIPAL);
    }
    const isOutdated = ({ subject, principal, session }: OwnerView, root: DID) =>
      subject
        ? [subject, principal, ANY_PRINCIPAL].some((key) => keysByRoot.get(root).has(key))
        : changed.has(session.space);
    return (causes) => {
      for (const root of concerned) {
        for (const view of this.#open.get(root)) {
          const cause = causes().get(view.session.peer);
          view.checkAccess(cause);
          if (isOutdated(view, root)) view.refresh(cause);
        }
      }
    };
  }
}
