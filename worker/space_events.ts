import { oncePerTick } from "../protocol/async/once_per_tick.ts";
import type { DID } from "../protocol/identity/did.ts";
import type { SpaceEventType } from "../protocol/threads/worker_messages.ts";

interface Run {
  readonly type: SpaceEventType;
  readonly spaces: Set<DID>;
}

/** Forwards the events that name a space, in order. Those of one type in a row share a call. */
export class SpaceEvents {
  readonly #forward: (type: SpaceEventType, spaces: DID[]) => void;
  #runs: Run[] = [];
  /** The spaces whose `spaceaccesslost` waits until the device has erased them. */
  readonly #erasing = new Map<DID, Promise<void>>();
  /** Waiting for the turn's end lets the host apply all of the server's frame first. */
  readonly #flushSoon = oncePerTick(() => this.flush());

  constructor(forward: (type: SpaceEventType, spaces: DID[]) => void) {
    this.#forward = forward;
  }

  add(type: SpaceEventType, space: DID): void {
    this.#stopWaiting(space);
    if (this.#runs.at(-1)?.type !== type) this.#runs.push({ type, spaces: new Set() });
    this.#runs.at(-1)!.spaces.add(space);
    this.#flushSoon();
  }

  /** Adds a `spaceaccesslost` once `erasing` has resolved, or ahead of the space's next event or status. */
  addLossAfter(erasing: Promise<void>, space: DID): void {
    this.#erasing.set(space, erasing);
    erasing.then(() => this.#erasing.get(space) === erasing && this.#stopWaiting(space));
  }

  /** A space's event must fire while its handles show what it says, so ahead of its next status. */
  flushIfAbout({ space, denial }: { space: DID; denial?: unknown }): void {
    if (!denial) this.#stopWaiting(space);
    if (this.#runs.some(({ spaces }) => spaces.has(space))) this.flush();
  }

  flush(): void {
    for (const { type, spaces } of this.#runs.splice(0)) this.#forward(type, [...spaces]);
  }

  #stopWaiting(space: DID): void {
    if (this.#erasing.delete(space)) this.add("spaceaccesslost", space);
  }
}
