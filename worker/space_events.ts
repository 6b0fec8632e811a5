import { oncePerTick } from "../protocol/async/once_per_tick.ts";
import type { DID } from "../protocol/identity/did.ts";
import type { SpaceEventType } from "../protocol/threads/worker_messages.ts";

/** Forwards the events that name a space, in order. Those of one type in a row share a call. */
export class SpaceEvents {
  readonly #forward: (type: SpaceEventType, spaces: DID[]) => void;
  #runs: { readonly type: SpaceEventType; readonly spaces: Set<DID> }[] = [];
  /** Waiting for the turn's end lets the host apply all of the server's frame first. */
  readonly #flushSoon = oncePerTick(() => this.flush());

  constructor(forward: (type: SpaceEventType, spaces: DID[]) => void) {
    this.#forward = forward;
  }

  add(type: SpaceEventType, space: DID): void {
    if (this.#runs.at(-1)?.type !== type) this.#runs.push({ type, spaces: new Set() });
    this.#runs.at(-1)!.spaces.add(space);
    this.#flushSoon();
  }

  /** A space's event must fire while its handles show what it says, so ahead of its next status. */
  flushIfAbout(space: DID): void {
    if (this.#runs.some(({ spaces }) => spaces.has(space))) this.flush();
  }

  flush(): void {
    for (const { type, spaces } of this.#runs.splice(0)) this.#forward(type, [...spaces]);
  }
}
