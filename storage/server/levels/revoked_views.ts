import { isLevel } from "../../../protocol/access/access_list.ts";
import { isNamed } from "../../../protocol/access/grantees.ts";
import type { Clock } from "../../../protocol/async/clock.ts";
import type { Version } from "../../../protocol/document/commit.ts";
import { ValidationError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { rootOf } from "../../../protocol/identity/space_did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Operation } from "../../../protocol/json/patch.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import { entriesOf } from "../cache/list_state.ts";
import type { Space } from "../cache/space.ts";
import type { StagedChanges } from "../commit/commit_hook.ts";
import type { Session } from "../sessions/session.ts";
import { View } from "../views/view.ts";
import type { TellWatchers, ViewSource } from "../views/views.ts";

function isRevokedAbove({ did, list, tree }: Space, key: string): boolean {
  return isNamed(key) && isLevel(entriesOf(list)[key]) && !!tree?.graph.isRevokedAbove(did, key);
}

/** Those whom a space's list names, and who were revoked in an ancestor. */
export function revokedAbove(space: Space): Record<string, true> {
  const keys = Object.keys(entriesOf(space.list)).filter((key) => isRevokedAbove(space, key));
  return Object.fromEntries(keys.map((key) => [key, true]));
}

class RevokedView extends View {
  readonly #space: Space;
  readonly #clock: Clock;
  readonly #stopped: () => void;
  readonly #shown: Set<string>;

  constructor(space: Space, clock: Clock, stopped: () => void) {
    super();
    this.#space = space;
    this.#clock = clock;
    this.#stopped = stopped;
    const value = revokedAbove(space);
    this.#shown = new Set(Object.keys(value));
    this.show([["set", [], value]], clock.token(9));
  }

  /** What changes to these entries of the tree's lists do to it. */
  patchFor(keys: Iterable<string>): Operation[] {
    const patch: Operation[] = [];
    for (const key of keys) {
      const isRevoked = isRevokedAbove(this.#space, key);
      if (isRevoked === this.#shown.has(key)) continue;
      patch.push(isRevoked ? ["set", [key], true] : ["delete", [key]]);
    }
    return patch;
  }

  update(keys: Iterable<string>): void {
    const patch = this.patchFor(keys);
    for (const [kind, [key]] of patch) this.#shown[kind === "set" ? "add" : "delete"](`${key}`);
    if (patch.length > 0) this.show(patch, this.#clock.token(9));
  }

  protected stop(): void {
    this.#stopped();
  }
}

/** The view `["revokedAbove"]`, which keeps those who have been removed from an organisation out of its member lists. */
export class RevokedViews implements ViewSource {
  readonly #clock: Clock;
  readonly #bySpace = new SetMap<DID, RevokedView>();
  readonly #byRoot = new SetMap<DID, RevokedView>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  audienceOf(): string {
    return "";
  }

  open({ space, openIn }: Session, parameters: readonly Json[]): View {
    if (parameters.length > 0) {
      throw new ValidationError("This view takes no parameters", { code: "view" });
    }
    const stopped = () => {
      this.#bySpace.delete(space, view);
      this.#byRoot.delete(rootOf(space), view);
    };
    const view: RevokedView = new RevokedView(openIn!, this.#clock, stopped);
    this.#bySpace.add(space, view);
    this.#byRoot.add(rootOf(space), view);
    return view;
  }

  committed({ access }: StagedChanges): TellWatchers | undefined {
    if (access.length === 0 || this.#byRoot.size === 0) return undefined;
    // An entry concerns its own space, and a mark also the descendants.
    const [entries, marks] = [new SetMap<DID, string>(), new SetMap<DID, string>()];
    for (const { space, grantee, entry, was } of access) {
      entries.add(space, grantee);
      if (entry === "NONE" || was === "NONE") marks.add(rootOf(space), grantee);
    }
    return () => {
      for (const space of entries.keys()) {
        for (const view of this.#bySpace.get(space)) view.update(entries.get(space));
      }
      for (const root of marks.keys()) {
        for (const view of this.#byRoot.get(root)) view.update(marks.get(root));
      }
    };
  }

  holds(view: View, version: Version | null, staged: () => StagedChanges): boolean {
    const keys = staged().access.map(({ grantee }) => grantee);
    return view.version === version && (view as RevokedView).patchFor(keys).length === 0;
  }
}
