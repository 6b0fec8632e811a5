import { AccessGraph } from "../../../protocol/access/access_graph.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { Session } from "../sessions/session.ts";
import { Cached } from "./cached.ts";
import { entriesOf } from "./list_state.ts";
import type { Space } from "./space.ts";

/** About how much heap a space takes with an empty list, and an entry of a list. */
const SPACE_HEAP = 1_500;
const ENTRY_HEAP = 300;

/**
 * A root and all its descendants. A level in one depends on the lists of others, so they enter and leave
 * the cache together.
 */
export class Tree extends Cached {
  readonly root: Space;
  readonly graph = new AccessGraph();
  readonly spaces = new Map<DID, Space>();
  /** The open and the refused sessions of all its spaces, by principal. */
  readonly sessions = new SetMap<DID, Session>();
  isLoaded = false;
  /** How many entries its lists have. */
  entries = 0;
  #due: number | undefined;

  constructor(root: Space) {
    super();
    this.root = root;
    this.add(root);
  }

  /** No grant ends before this time in a space that others depend on. */
  get due(): number {
    if (this.#due !== undefined) return this.#due;
    let due = Infinity;
    for (const source of this.graph.sources()) {
      due = Math.min(due, this.spaces.get(source)?.due ?? Infinity);
    }
    return this.#due = due;
  }

  get footprint(): number {
    return this.spaces.size * SPACE_HEAP + this.entries * ENTRY_HEAP;
  }

  /** Whether a space of this tree exists and has a list to go by. */
  has(space: DID): boolean {
    return typeof this.spaces.get(space)?.list === "object";
  }

  add(space: Space): void {
    if (space.tree) return;
    space.tree = this;
    this.spaces.set(space.did, space);
    for (const session of space.allSessions()) this.sessions.add(session.actor.principal, session);
    this.graph.setList(space.did, entriesOf(space.list));
    this.changed(Object.keys(entriesOf(space.list)).length);
  }

  /** Takes out a space whose creation has failed. */
  remove(space: Space): void {
    space.tree = undefined;
    this.spaces.delete(space.did);
    for (const session of space.allSessions()) {
      this.sessions.delete(session.actor.principal, session);
    }
  }

  /** A list has gained so many entries, or the end of a grant has moved. */
  changed(entries = 0): void {
    this.entries += entries;
    this.#due = undefined;
  }

  evict(): void {
    if (this.sessions.size === 0) this.root.release();
  }
}
