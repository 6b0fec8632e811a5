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
  readonly #queue = new FairQueue<PeerView>();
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
    this.#behind.get(view.session.peer)?.delete(view);
  }

  run(): Promise<void> {
    const rooms = new Set<Room>();
    for (let left = RUN_LENGTH; left > 0 && this.hasWork; left -= MESSAGE_COST) {
      const [principal, view] = this.#queue.shift()!;
      view.owner.turnCame();
      const state = this.#states.get(view);
      // A view that has waited once is sent its patch, however busy other traffic keeps its socket.
      if (state === "queued" && view.isBehind) this.#waitForSocket(view);
      else if (this.#states.delete(view)) {
        const length = view.sendLatest();
        rooms.add(view.owner.room);
        left -= length;
        this.#queue.charge(principal, Math.floor(length / TURN_LENGTH));
      }
    }
    for (const room of rooms) room.forgetPatches();
    return Promise.resolve();
  }

  #enqueue(view: PeerView, state: "queued" | "drained"): void {
    this.#states.set(view, state);
    this.#queue.push(view.principal, view);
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
