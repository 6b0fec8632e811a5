import { AccessGraph } from "../../../protocol/access/access_graph.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { Session } from "../sessions/session.ts";
import { Cached } from "./cached.ts";
import { entriesOf } from "./list_state.ts";
import type { Space } from "./space.ts";

/** About how much heap a space takes with an empty list, and an entry of a list apart from its key. */
const SPACE_HEAP = 1_500;
const ENTRY_HEAP = 190;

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
  /** The characters of their keys, each of which is in a list's text and in its parsed form. */
  #characters = 0;
  /** The spaces in which a grant is to end. */
  readonly #ending = new Set<Space>();
  #due: { readonly time: number; readonly sourcesVersion: number } | undefined;

  constructor(root: Space) {
    super();
    this.root = root;
    this.add(root);
  }

  /** No grant ends before this time in a space that others depend on. */
  get due(): number {
    const { sourcesVersion } = this.graph;
    if (this.#due?.sourcesVersion === sourcesVersion) return this.#due.time;
    let time = Infinity;
    for (const { did, due } of this.#ending) if (due < time && this.graph.isSource(did)) time = due;
    this.#due = { time, sourcesVersion };
    return time;
  }

  get footprint(): number {
    return this.spaces.size * SPACE_HEAP + this.entries * ENTRY_HEAP + 2 * this.#characters;
  }

  /** Notes that its lists have gained these keys, or with -1 that they have lost them. */
  count(keys: readonly string[], change: number): void {
    this.entries += change * keys.length;
    for (const key of keys) this.#characters += change * key.length;
  }

  *allSessions(): Iterable<Session> {
    for (const principal of this.sessions.keys()) yield* this.sessions.get(principal);
  }

  /** Whether a space of this tree exists and has a list to go by. */
  has(space: DID): boolean {
    return typeof this.spaces.get(space)?.list === "object" && !this.graph.isDeleted(space);
  }

  add(space: Space): void {
    if (space.tree) return;
    space.tree = this;
    this.spaces.set(space.did, space);
    for (const session of space.allSessions()) this.sessions.add(session.actor.principal, session);
    this.graph.setList(space.did, entriesOf(space.list));
    if (space.deletedBy) this.graph.setDeleted(space.did, true);
    this.count(Object.keys(entriesOf(space.list)), 1);
    if (space.due < Infinity) this.dueMoved(space);
  }

  /** A space's descendants, each before its parent, and then the space. They may be deleted as they come. */
  *leavesFirst(top: Space): Generator<Space> {
    for (const child of this.graph.childrenOf(top.did)) {
      yield* this.leavesFirst(this.spaces.get(child)!);
    }
    yield top;
  }

  /** Takes out a space whose creation has failed. */
  remove(space: Space): void {
    space.tree = undefined;
    this.spaces.delete(space.did);
    this.graph.remove(space.did);
    for (const session of space.allSessions()) {
      this.sessions.delete(session.actor.principal, session);
    }
  }

  /** Call it when a space's `due` has changed. */
  dueMoved(space: Space): void {
    this.#ending[space.due < Infinity ? "add" : "delete"](space);
    this.#due = undefined;
  }

  evict(): void {
    if (this.sessions.size === 0) this.root.release();
  }
}
