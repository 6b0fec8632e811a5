import { FairQueue } from "../../../protocol/util/fair_queue.ts";
import type { Lane } from "../rounds/context.ts";
import type { Peer } from "../sessions/session.ts";
import type { PeerView } from "./peer_view.ts";
import type { Room } from "./room.ts";

/** How many characters one run sends. A message counts as `MESSAGE_COST` more, for its write to a socket. */
const RUN_LENGTH = 2 ** 20;
const MESSAGE_COST = 4_096;
/** For each this many characters in a message, its principal sits out one turn. */
const TURN_LENGTH = 64 * 1024;

/**
 * Brings views up to date, a bounded number in each round, with principals taking turns. A view is in
 * it at most once, and is sent whatever its room holds when its turn comes.
 */
export class FanOut implements Lane {
  /** Each principal's queued views, oldest first. They are in a set, so that one that ends is freed at once. */
  readonly #queued = new Map<string, Set<PeerView>>();
  /** Has each of those sets once. */
  readonly #queue = new FairQueue<Set<PeerView>>();
  /** The views in the queue, and those that wait for their sockets. */
  readonly #states = new Map<PeerView, "queued" | "behind" | "drained">();
  readonly #behind = new WeakMap<Peer, Set<PeerView>>();
  readonly #wake: () => void;

  constructor(wake: () => void) {
    this.#wake = wake;
  }

  get hasWork(): boolean {
    return this.#queue.size > 0;
  }

  /** Returns `false` if the view was waiting already. */
  add(view: PeerView): boolean {
    if (this.#states.has(view)) return false;
    this.#enqueue(view, "queued");
    return true;
  }

  forget(view: PeerView): void {
    this.#states.delete(view);
    this.#queued.get(view.principal)?.delete(view);
    this.#behind.get(view.session.peer)?.delete(view);
  }

  run(): Promise<void> {
    const rooms = new Set<Room>();
    for (let left = RUN_LENGTH; left > 0 && this.hasWork; left -= MESSAGE_COST) {
      const view = this.#next();
      if (!view) continue;
      view.owner.turnCame();
      rooms.add(view.owner.room);
      // A view that has waited once is sent its patch, however busy other traffic keeps its socket.
      if (this.#states.get(view) === "queued" && view.isBehind) this.#waitForSocket(view);
      else {
        this.#states.delete(view);
        const length = view.sendLatest();
        left -= length;
        this.#queue.charge(view.principal, Math.floor(length / TURN_LENGTH));
      }
    }
    for (const room of rooms) room.tidy();
    return Promise.resolve();
  }

  /** The first view of the principal whose turn it is, unless all of theirs have ended. */
  #next(): PeerView | undefined {
    const [principal, views] = this.#queue.shift()!;
    const [view] = views;
    views.delete(view);
    if (views.size > 0) this.#queue.push(principal, views);
    else this.#queued.delete(principal);
    return view;
  }

  #enqueue(view: PeerView, state: "queued" | "drained"): void {
    this.#states.set(view, state);
    if (!this.#queued.get(view.principal)?.add(view)) {
      const views = new Set([view]);
      this.#queued.set(view.principal, views);
      this.#queue.push(view.principal, views);
    }
    this.#wake();
  }

  #waitForSocket(view: PeerView): void {
    const { peer } = view.session;
    this.#states.set(view, "behind");
    if (this.#behind.get(peer)?.add(view)) return;
    const views = new Set([view]);
    this.#behind.set(peer, views);
    peer.socket.whenDrained(() => {
      this.#behind.delete(peer);
      for (const view of views) this.#enqueue(view, "drained");
    });
  }
}
