import type { DID } from "../../../protocol/identity/did.ts";
import type { Position } from "../../../protocol/optimistic/position.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";

interface Placed {
  readonly position: Position;
  readonly stored: { readonly space: DID; readonly tab: string };
}

/**
 * The adopted writes that are being delivered, or whose failure is not stored yet. If this tab ended now,
 * the next would try them again. Only a later stamp of their own tab stops that, so other tabs' writes wait.
 */
export class UnsettledWrites {
  readonly #byTab = new Map<DID, SetMap<string, Placed>>();
  readonly #waiting = new Set<() => void>();

  add(write: Placed): void {
    const { space, tab } = write.stored;
    if (!this.#byTab.has(space)) this.#byTab.set(space, new SetMap());
    this.#byTab.get(space)!.add(tab, write);
  }

  delete(write: Placed): void {
    const { space, tab } = write.stored;
    const tabs = this.#byTab.get(space);
    if (!tabs?.get(tab).has(write)) return;
    tabs.delete(tab, write);
    if (tabs.size === 0) this.#byTab.delete(space);
    const waiting = [...this.#waiting];
    this.#waiting.clear();
    for (const resume of waiting) resume();
  }

  /** Whether a write of `tab` must wait. If so, `resume` is called when it is to ask again. */
  holdsBack(
    space: DID,
    { position, tab }: { position: Position; tab: string },
    resume: () => void,
  ): boolean {
    const tabs = this.#byTab.get(space);
    for (const other of tabs?.keys() ?? []) {
      if (other === tab || !tabs!.get(other).values().some((it) => it.position < position)) {
        continue;
      }
      this.#waiting.add(resume);
      return true;
    }
    return false;
  }

  /** Resolves when there is none, in one space or in all. */
  async settled(space: DID | undefined): Promise<void> {
    while (space ? this.#byTab.has(space) : this.#byTab.size > 0) {
      await new Promise<void>((resolve) => this.#waiting.add(resolve));
    }
  }
}
