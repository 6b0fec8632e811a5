import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import type { Stop } from "../../protocol/async/listeners.ts";
import { checkOptions, WAIT_OPTIONS } from "../../protocol/input/options.ts";
import type { Core } from "../core/core.ts";
import type { Entry } from "../mirror/entries.ts";

/** The first items of a list, as one entry of the mirror has them. */
export interface ListPart {
  entry(): Entry;
  get(): Promise<{ readonly next?: string }>;
}

/** A handle's part of a list. */
interface Growable extends ListPart {
  /** Holds the current entry, and calls `check` when it may have changed. */
  listen(check: () => void): Stop;
  /** The part that is one step longer, and a function that points the handle at it. */
  longer(): [part: ListPart, adopt: () => void];
}

/** Makes a handle's list longer, and moves its subscribers along. */
export class GrowingList {
  readonly #core: Core;
  readonly #list: Growable;
  /** For each subscriber, what releases the entry that it is holding. */
  readonly #subscribers = new Map<() => void, Stop>();
  #growing: Promise<void> | undefined;

  constructor(core: Core, list: Growable) {
    this.#core = core;
    this.#list = list;
  }

  async more(options?: WaitOptions): Promise<void> {
    checkOptions(options, WAIT_OPTIONS, "more");
    await abortable(
      options,
      () => this.#growing ??= this.#grow().finally(() => this.#growing = undefined),
    );
  }

  listen(check: () => void): Stop {
    this.#subscribers.set(check, this.#list.listen(check));
    return () => {
      this.#subscribers.get(check)?.();
      this.#subscribers.delete(check);
    };
  }

  /** One longer view takes the place of the last, so no item can fall between two pages. */
  async #grow(): Promise<void> {
    const [{ mirror, notifier }, list] = [this.#core, this.#list];
    const shorter = list.entry();
    const releases = [mirror.hold(shorter)];
    try {
      if (!(await list.get()).next) return;
      const [longer, adopt] = list.longer();
      releases.push(mirror.hold(longer.entry()));
      await longer.get();
      adopt();
      for (const [check, release] of this.#subscribers) {
        this.#subscribers.set(check, list.listen(check));
        release();
      }
      notifier.changed(list.entry());
      notifier.notify();
    } finally {
      for (const release of releases) release();
    }
    mirror.discard(shorter);
  }
}
