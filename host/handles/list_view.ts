import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import type { Stop } from "../../protocol/async/listeners.ts";
import { checkOptions, WAIT_OPTIONS } from "../../protocol/input/options.ts";
import { ViewHandle } from "./live_view.ts";

/** A handle on the first items of a list, which `more` swaps for a longer view of the same list. */
export abstract class ListHandle<Page extends { readonly next?: string }> extends ViewHandle<Page> {
  /** For each subscriber, what releases the entry that it is holding. */
  readonly #subscribers = new Map<() => void, Stop>();
  #growing: Promise<void> | undefined;

  readonly more = async (options?: WaitOptions): Promise<void> => {
    checkOptions(options, WAIT_OPTIONS, "more");
    await abortable(
      options,
      () => this.#growing ??= this.#grow().finally(() => this.#growing = undefined),
    );
  };

  /** A handle on the list one step longer, and a function that points this handle at the same view. */
  protected abstract longer(): [handle: ListHandle<Page>, adopt: () => void];

  protected override listen(check: () => void): Stop {
    this.#subscribers.set(check, super.listen(check));
    return () => {
      this.#subscribers.get(check)?.();
      this.#subscribers.delete(check);
    };
  }

  /** One longer view takes the place of the last, so no item can fall between two pages. */
  async #grow(): Promise<void> {
    const { mirror } = this.core;
    const shorter = this.entry();
    const releases = [mirror.hold(shorter)];
    try {
      if (!(await this.get()).next) return;
      const [longer, adopt] = this.longer();
      releases.push(mirror.hold(longer.entry()));
      await longer.get();
      adopt();
      for (const [check, release] of this.#subscribers) {
        this.#subscribers.set(check, super.listen(check));
        release();
      }
      this.core.notifier.changed(this.entry());
      this.core.notifier.notify();
    } finally {
      for (const release of releases) release();
    }
    mirror.discard(shorter);
  }
}
