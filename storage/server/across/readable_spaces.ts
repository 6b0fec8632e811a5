import { LimitError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Settings } from "../../endpoint/settings.ts";
import { isMember } from "../access/levels.ts";
import { allows } from "../access/policy.ts";
import type { Space } from "../cache/space.ts";

/** The most spaces that one listing covers. */
export const MAX_SPACES = 5_000;
/** How many spaces one step looks at. */
const STEP_SPACES = 1_024;

/** The spaces of a subtree that a principal can read. They are found in steps, and again after changes of access. */
export class ReadableSpaces {
  readonly spaces = new Map<DID, Space>();
  readonly #settings: Settings;
  readonly #root: Space;
  readonly #under: DID;
  readonly #principal: DID;
  /** The spaces that are yet to be looked at, or `"all"` for those of the whole subtree. */
  #unchecked: Set<DID> | "all" = "all";

  constructor(
    settings: Settings,
    root: Space,
    { under, principal }: Record<"under" | "principal", DID>,
  ) {
    this.#settings = settings;
    this.#root = root;
    this.#under = under;
    this.#principal = principal;
  }

  get isCurrent(): boolean {
    return this.#unchecked !== "all" && this.#unchecked.size === 0;
  }

  /** The principal's level may have changed in these spaces of the tree, or in any. */
  doubt(spaces: readonly DID[] | "all"): void {
    if (spaces === "all" || this.#unchecked === "all") this.#unchecked = "all";
    else for (const space of spaces) this.#unchecked.add(space);
  }

  /** Looks at the next spaces, and returns those that have come and gone. Throws if there are too many. */
  step(): { came: Space[]; gone: DID[] } {
    const { tree } = this.#root;
    if (this.#unchecked === "all") {
      const subtree = tree?.graph.subtreeOf(this.#under) ?? [this.#under];
      this.#unchecked = new Set([...this.spaces.keys(), ...subtree]);
    }
    const [came, gone]: [Space[], DID[]] = [[], []];
    for (const did of [...this.#unchecked.values().take(STEP_SPACES)]) {
      this.#unchecked.delete(did);
      const space = did === this.#root.did ? this.#root : tree?.spaces.get(did);
      if (!space || !this.admits(space)) {
        if (this.spaces.delete(did)) gone.push(did);
      } else if (!this.spaces.has(did)) {
        this.spaces.set(did, space);
        came.push(space);
      }
    }
    if (this.spaces.size <= MAX_SPACES) return { came, gone };
    const message = `The query covers more than ${MAX_SPACES} spaces: ask under a lower space`;
    throw new LimitError(message, { code: "querySpaces", max: MAX_SPACES });
  }

  /** A space that admits the principal only by `"*"` is kept from them, unless they have named it. */
  admits(space: Space): boolean {
    const [settings, under, principal] = [this.#settings, this.#under, this.#principal];
    if (space.isPurging || space.isBeingDeleted || space.list === "deleted") return false;
    if (!allows(settings, { space, principal, needs: "READ" })) return false;
    if (space.did === under) return true;
    return !!space.tree?.graph.ancestorsOf(space.did).includes(under) &&
      (isMember(space, principal) || settings.serviceDids.has(principal) ||
        settings.mode !== "enforce");
  }
}
