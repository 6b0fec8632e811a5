import type { Invite } from "../../../protocol/access/invites.ts";
import { ValidationError } from "../../../protocol/errors/errors.ts";
import { equal } from "../../../protocol/json/diff.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Operation, Patch } from "../../../protocol/json/patch.ts";
import { TERMS } from "../access/terms.ts";
import { readInvites } from "./invites.ts";
import type { RunStepInSpace } from "../rounds/steps.ts";
import type { ViewReader } from "./owner_view.ts";
import type { OwnerViewKind } from "./owner_views.ts";

/** The view `["invites"]`: `{ invites? }`, the invites that can still be accepted, by their ids. */
export const INVITES_VIEW: OwnerViewKind = {
  readersFor(parameters) {
    if (parameters.length === 0) return () => new InvitesReader();
    throw new ValidationError("The view of invites takes no parameters", { code: "view" });
  },
  changedIn: ({ documents }) =>
    documents.filter(({ key }) => key === TERMS).map(({ space }) => space.did),
};

class InvitesReader implements ViewReader {
  bytes = 0;
  changesAt = Infinity;
  readonly #shown = new Map<string, Json>();

  async read(runStep: RunStepInSpace): Promise<Patch> {
    const patch: Operation[] = [];
    const open = new Set<string>();
    this.changesAt = Infinity;
    await readInvites(runStep, (invite) => {
      open.add(invite.id);
      patch.push(...this.#update(invite.id, invite));
    });
    for (const id of this.#shown.keys()) {
      if (!open.has(id)) patch.push(...this.#update(id, undefined));
    }
    return patch;
  }

  #update(id: string, invite: Invite | undefined): Patch {
    const [before, after] = [this.#shown.get(id), invite as Json | undefined];
    this.changesAt = Math.min(this.changesAt, invite?.expires ?? Infinity);
    if (equal(before, after)) return [];
    this.bytes += sizeOf(id, after) - sizeOf(id, before);
    if (after === undefined) {
      this.#shown.delete(id);
      return [["delete", ["invites", id]]];
    }
    this.#shown.set(id, after);
    return [["set", ["invites", id], after]];
  }
}

function sizeOf(id: string, invite: Json | undefined): number {
  return invite === undefined ? 0 : id.length + JSON.stringify(invite).length;
}
