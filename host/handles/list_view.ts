import type { WaitOptions } from "../../protocol/async/abortable.ts";
import type { Stop } from "../../protocol/async/listeners.ts";
import { GrowingList } from "./growing_list.ts";
import { ViewHandle } from "./live_view.ts";

/** A handle on the first items of a list, which `more` swaps for a longer view of the same list. */
export abstract class ListHandle<Page extends { readonly next?: string }> extends ViewHandle<Page> {
  readonly #list: GrowingList = new GrowingList(this.core, {
    entry: () => this.entry(),
    get: () => this.get(),
    listen: (check) => super.listen(check),
    longer: () => {
      const [longer, adopt] = this.longer();
      return [{ entry: () => longer.entry(), get: () => longer.get() }, adopt];
    },
  });

  readonly more = (options?: WaitOptions): Promise<void> => this.#list.more(options);

  /** A handle on the list one step longer, and a function that points this handle at the same view. */
  protected abstract longer(): [handle: ListHandle<Page>, adopt: () => void];

  protected override listen(check: () => void): Stop {
    return this.#list.listen(check);
  }
}
