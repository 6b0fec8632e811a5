import type { DID } from "../../../mod.ts";

/** Where the guest is let in. A revoke shuts them out of a space's descendants too. */
export class GuestAccess {
  readonly #lines = new Map<DID, DID[]>();
  readonly #named = new Set<DID>();
  readonly #revoked = new Set<DID>();

  get readable(): Set<DID> {
    return new Set([...this.#named].filter((space) => !this.#isShut(this.#lines.get(space)!)));
  }

  /** The spaces that no revoke further up affects. */
  get changeable(): DID[] {
    return [...this.#lines].filter(([, line]) => !this.#isShut(line.slice(1))).map(([it]) => it);
  }

  /** The spaces in which a new child would let the guest in. */
  get parents(): DID[] {
    return [...this.#lines].filter(([, line]) => !this.#isShut(line)).map(([it]) => it);
  }

  /** A child names the guest from the start, and the root does not. */
  add(space: DID, parent?: DID): void {
    this.#lines.set(space, [space, ...parent ? this.#lines.get(parent)! : []]);
    if (parent) this.#named.add(space);
  }

  toggle(space: DID): "revoke" | "grant" {
    const revokes = this.#named.has(space);
    (revokes ? this.#named : this.#revoked).delete(space);
    (revokes ? this.#revoked : this.#named).add(space);
    return revokes ? "revoke" : "grant";
  }

  #isShut(line: readonly DID[]): boolean {
    return line.some((space) => this.#revoked.has(space));
  }
}
