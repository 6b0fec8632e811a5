import { FairQueue } from "../../../protocol/util/fair_queue.ts";
import type { Lane } from "../rounds/context.ts";
import type { PeerView } from "./peer_view.ts";

/** How many characters one run sends. A message counts as `MESSAGE_COST` more, for its write to a socket. */
const RUN_LENGTH = 2 ** 20;
const MESSAGE_COST = 4_096;

/** Brings peers up to date, a bounded number in each round. Principals share that by what they are sent. */
export class FanOut implements Lane {
  readonly #queue = new FairQueue<PeerView>();
  readonly #wake: () => void;

  constructor(wake: () => void) {
    this.#wake = wake;
  }

  get hasWork(): boolean {
    return this.#queue.size > 0;
  }

  add(view: PeerView): void {
    this.#queue.push(view.principal, view);
    this.#wake();
  }

  run(): Promise<void> {
    const rooms = new Set<PeerView["room"]>();
    for (let left = RUN_LENGTH; left > 0 && this.hasWork;) {
      const [principal, view] = this.#queue.shift()!;
      const length = view.sendLatest();
      rooms.add(view.room);
      left -= MESSAGE_COST + length;
      this.#queue.charge(principal, Math.floor(length / (16 * MESSAGE_COST)));
    }
    for (const room of rooms) room.forgetPatches();
    return Promise.resolve();
  }
}
