import type { AccessList } from "../../../protocol/access/access_list.ts";
import { type EntryKey, parentKey } from "../../../protocol/access/grantees.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Operation } from "../../../protocol/json/patch.ts";
import { Affected } from "../access/levels.ts";
import { checkTreeLimits } from "../access/tree_rules.ts";
import { entriesOf } from "../cache/list_state.ts";
import type { Space } from "../cache/space.ts";
import type { Context } from "../rounds/context.ts";
import { isShutOut } from "../sessions/admission.ts";
import type { Session } from "../sessions/session.ts";
import type { AccessEntry } from "../store/store.ts";
import type { ListChange } from "./commit_hook.ts";

/** What one commit does to sessions, in its own space and in any other of the tree. */
export interface AccessEffects {
  /** The open ones that it shuts out. */
  readonly revoked: readonly Session[];
  /** The refused ones that it may let in. */
  readonly refused: readonly Session[];
}

/**
 * The changes of access in a batch of commits. They are made in the cached lists at once, so that later
 * commits are checked against them, and are taken back if the batch's write fails.
 */
export class StagedAccess {
  /** Sessions that a commit in this batch shuts out. Their later commits are dropped. */
  readonly revoked = new Set<Session>();
  readonly log: AccessEntry[] = [];
  readonly affected: Affected[] = [];
  readonly #context: Context;
  readonly #undo: (() => void)[] = [];

  constructor(context: Context) {
    this.#context = context;
  }

  /** Changes a list, unless that passes a limit of its tree. */
  change(space: Space, { listPatch, log }: ListChange, isExempt: boolean): AccessEffects {
    const undo = space.changeList(listPatch);
    const keys = log.map(({ grantee }) => grantee);
    try {
      const added = log.filter(({ entry, was }) => entry && !was).map(({ grantee }) => grantee);
      if (!isExempt) checkTreeLimits(space, added, this.#context.settings.limits);
    } catch (error) {
      undo();
      throw error;
    }
    this.#undo.push(undo);
    for (const entry of log) this.log.push(entry);
    return this.#effectsOn(new Affected().add(space, keys));
  }

  /**
   * Removes everyone from a space and its descendants, and ends every session there, a service's too.
   * `erased` is called for each, with the patch of its list if it has one.
   */
  erase(
    top: Space,
    by: DID,
    erased: (space: Space, listPatch: Operation[] | undefined) => void,
  ): AccessEffects {
    const affected = new Affected().add(top);
    const { tree } = top;
    const spaces = tree
      ? [...tree.graph.subtreeOf(top.did)].map((did) => tree.spaces.get(did)!)
      : [top];
    const at = Math.floor(this.#context.clock.now());
    for (const space of spaces) {
      const [before, after] = [entriesOf(space.list), listAfterDeletion(space)];
      for (const grantee of Object.keys(before) as EntryKey[]) {
        if (after[grantee] === "OWNER") continue;
        const was = before[grantee];
        this.log.push({ space: space.did, grantee, level: null, was, cause: "deletion", by, at });
      }
      // One that was never made may be someone's home, and must stay free for them to make.
      const listPatch: Operation[] | undefined = space.list === "missing"
        ? undefined
        : [["set", [], after]];
      if (listPatch) this.#undo.push(space.changeList(listPatch));
      erased(space, listPatch);
    }
    return this.#effectsOn(affected, new Set(spaces));
  }

  undo(): void {
    for (const step of this.#undo.splice(0).reverse()) step();
  }

  #effectsOn(affected: Affected, erased?: ReadonlySet<Space>): AccessEffects {
    const effects = { revoked: [] as Session[], refused: [] as Session[] };
    this.affected.push(affected);
    for (const session of affected.sessions()) {
      if (this.revoked.has(session) || !session.openIn) effects.refused.push(session);
      else if (erased?.has(session.openIn) || isShutOut(this.#context.settings, session)) {
        this.revoked.add(session);
        effects.revoked.push(session);
      }
    }
    return effects;
  }
}

/** A home space is left for its owner to open again. */
function listAfterDeletion({ did, list, parent }: Space): AccessList {
  if (parent) return { [parentKey(parent)]: "NONE" };
  return entriesOf(list)[did] === "OWNER" ? { [did]: "OWNER" } : {};
}
