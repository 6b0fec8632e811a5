import type { DID } from "../../../mod.ts";

/** The tree of spaces, and where the guest is let in. A revoke shuts them out of descendants too. */
export class Organisation {
  /** In the order of their making, with those that have been deleted. The first is the root. */
  readonly spaces: DID[] = [];
  /** Each space that exists, followed by its ancestors. */
  readonly #lines = new Map<DID, DID[]>();
  readonly #named = new Set<DID>();
  readonly #revoked = new Set<DID>();

  /** Where someone may read and write. */
  admits(who: "owner" | "guest"): Set<DID> {
    const admitsGuest = ([space]: DID[]) => this.#named.has(space);
    return new Set(
      this.#where((line) => who === "owner" || admitsGuest(line) && !this.#isShut(line)),
    );
  }

  /** The spaces that no revoke further up affects. */
  get changeable(): DID[] {
    return this.#where((line) => !this.#isShut(line.slice(1)));
  }

  /** The spaces in which a new child would let the guest in. */
  get parents(): DID[] {
    return this.#where((line) => !this.#isShut(line));
  }

  isUnder(space: DID, top: DID): boolean {
    return !!this.#lines.get(space)?.includes(top);
  }

  /** A child names the guest from the start, and the root does not. */
  add(space: DID, parent?: DID): void {
    this.spaces.push(space);
    this.#lines.set(space, [space, ...parent ? this.#lines.get(parent)! : []]);
    if (parent) this.#named.add(space);
  }

  delete(top: DID): void {
    for (const space of this.#where((line) => line.includes(top))) this.#lines.delete(space);
  }

  toggleGuest(space: DID): "revoke" | "grant" {
    const revokes = this.#named.has(space);
    (revokes ? this.#named : this.#revoked).delete(space);
    (revokes ? this.#revoked : this.#named).add(space);
    return revokes ? "revoke" : "grant";
  }

  #where(holds: (line: DID[]) => boolean): DID[] {
    return [...this.#lines.values()].filter(holds).map(([space]) => space);
  }

  #isShut(line: readonly DID[]): boolean {
    return line.some((space) => this.#revoked.has(space));
  }
}
