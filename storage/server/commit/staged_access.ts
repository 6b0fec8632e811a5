import { isOwnerEntry } from "../../../protocol/access/access_list.ts";
import { parentKey } from "../../../protocol/access/grantees.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Operation } from "../../../protocol/json/patch.ts";
import { Affected } from "../access/levels.ts";
import { checkRoomForMarks, checkTreeLimits } from "../access/tree_rules.ts";
import { entriesOf } from "../cache/list_state.ts";
import type { Space } from "../cache/space.ts";
import type { Context } from "../rounds/context.ts";
import { isShutOut } from "../sessions/admission.ts";
import type { Session } from "../sessions/session.ts";
import { deletionLog, listAfterDeletion, type ListedSpace } from "../store/list_deletion.ts";
import type { AccessEntry, Deleter } from "../store/store.ts";
import type { ListChange } from "./commit_hook.ts";

/** How many entries of lists one write's deletions remove. That takes about 10 ms. */
export const ENTRIES_IN_A_SLICE = 500;

/** How a deletion changes the documents of a space. */
interface Eraser {
  /** Only its list stays, which gets the patch if it has one. */
  erase(space: Space, listPatch: Operation[] | undefined): void;
  /** Its list loses some entries. */
  shorten(space: Space, listPatch: Operation[]): void;
}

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
  /** The deletions that the batch leaves unfinished, by who made them, and with `null` those that it finishes. */
  readonly deletions = new Map<DID, Deleter | null>();
  readonly #context: Context;
  readonly #undo: (() => void)[] = [];
  #entriesLeft = ENTRIES_IN_A_SLICE;
  /** Set during `together`. */
  #joint: Affected | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Changes a list, unless that passes a limit of its tree. Within `together` it returns nothing. */
  change(
    space: Space,
    { listPatch, log }: ListChange,
    isExempt: boolean,
  ): AccessEffects | undefined {
    const undo = space.changeList(listPatch);
    const keys = log.map(({ grantee }) => grantee);
    try {
      const { limits } = this.#context.settings;
      const added = log.filter(({ entry, was }) => entry && !was);
      if (isExempt) checkRoomForMarks(space, added, limits);
      else checkTreeLimits(space, added.map(({ grantee }) => grantee), limits);
    } catch (error) {
      undo();
      throw error;
    }
    this.#undo.push(undo);
    for (const entry of log) this.log.push(entry);
    const affected = (this.#joint ?? new Affected()).add(space, keys);
    return this.#joint ? undefined : this.#effectsOn(affected);
  }

  /** Returns the effects of all the lists that `change` changes, at the cost of one walk of each tree. */
  together(change: () => void): AccessEffects {
    const affected = this.#joint = new Affected();
    change();
    this.#joint = undefined;
    return this.#effectsOn(affected);
  }

  /**
   * Shuts everyone out of a space and its descendants, a service too, and removes a slice of their lists.
   * If that is not all, the space gets a `deletedBy`, and each later call removes one more slice. The list
   * of the first space that a later call comes to must be loaded.
   */
  erase(top: Space, { by, via }: Deleter, eraser: Eraser): AccessEffects {
    const isResumed = !!top.deletedBy;
    const affected = isResumed ? new Affected() : new Affected().add(top);
    const author = { by, via, at: Math.floor(this.#context.clock.now()) };
    const erased = new Set<Space>();
    for (const space of top.tree?.leavesFirst(top) ?? [top]) {
      const listed = { space: space.did, list: entriesOf(space.list), parent: space.parent };
      const keys = Object.keys(listed.list);
      // A batch may have deletions of many single spaces, and each is as small as its own commit.
      const room = space === top && erased.size === 0 ? ENTRIES_IN_A_SLICE : this.#entriesLeft;
      if (keys.length > room) {
        if (!isResumed || erased.size > 0) break;
        const last = lastEntryOf(listed);
        const removed = keys.filter((key) => key !== last).slice(0, room);
        const listPatch = removed.map((key): Operation => ["delete", [key]]);
        this.log.push(...deletionLog(listed, { ...author, keys: removed }));
        this.#undo.push(space.changeList(listPatch));
        eraser.shorten(space, listPatch);
        break;
      }
      this.#entriesLeft -= keys.length;
      this.log.push(...deletionLog(listed, author));
      // One that was never made may be someone's home, and must stay free for them to make.
      const listPatch: Operation[] | undefined = space.list === "missing"
        ? undefined
        : [["set", [], listAfterDeletion(listed)]];
      if (listPatch) this.#undo.push(space.changeList(listPatch));
      if (space.deletedBy) this.#setDeletedBy(space, undefined);
      eraser.erase(space, listPatch);
      erased.add(space);
      affected.spaces.add(space);
    }
    if (!isResumed && !erased.has(top)) this.#setDeletedBy(top, { by, via });
    return this.#effectsOn(affected, erased);
  }

  undo(): void {
    for (const step of this.#undo.splice(0).reverse()) step();
  }

  #setDeletedBy(space: Space, by: Deleter | undefined): void {
    this.#undo.push(space.setDeletedBy(by));
    this.deletions.set(space.did, by ?? null);
  }

  #effectsOn(affected: Affected, erased?: ReadonlySet<Space>): AccessEffects {
    const effects = { revoked: [] as Session[], refused: [] as Session[] };
    this.affected.push(affected);
    for (const session of affected.sessions()) {
      if (this.revoked.has(session) || !session.openIn) effects.refused.push(session);
      else if (
        erased?.has(session.openIn) || session.openIn.isBeingDeleted ||
        isShutOut(this.#context.settings, session)
      ) {
        this.revoked.add(session);
        effects.revoked.push(session);
      }
    }
    return effects;
  }
}

/** The owner's entry that stays while a long list is removed in slices, which keeps the list well-formed. */
function lastEntryOf({ space, list, parent }: ListedSpace): string | undefined {
  if (parent) return parentKey(parent);
  if (list[space] === "OWNER") return space;
  return Object.keys(list).find((key) => isOwnerEntry(key, list[key]));
}
