// Where the keys of many spaces come from: indexes in the store, or the indexes in memory that searches use.
import type { DID } from "../../../protocol/identity/did.ts";
import type { Subject } from "../../../protocol/query/field.ts";
import type { Plan } from "../../../protocol/query/plan.ts";
import type { Space } from "../cache/space.ts";
import type { View } from "../views/view.ts";
import type { Run } from "./merged_keys.ts";

/** The entries that follow a run's horizon. */
export interface Entries {
  /** In order. */
  readonly found: readonly { readonly item: string; readonly key: string }[];
  /** The key below which none is missing. */
  readonly known: string;
  /** Whether each is sure to be in the query's result. */
  readonly isDecided: boolean;
}

export interface KeySource {
  /** The most runs to ask about at once. */
  readonly width: number;
  /** About `wanted` entries of each run, or nothing for one whose index is not ready. */
  next(runs: readonly Run[], wanted: number): Promise<(Entries | undefined)[]>;
  /** Hears of the items that were loaded for entries that were not decided. */
  loaded?(items: readonly Subject[]): void;
  /** Resolves when it is worth calling `next` for that space again. */
  build(space: Space): Promise<void>;
}

/** One query, and who asks it. */
export interface Asking {
  readonly view: View & { readonly principal: DID; readonly isOpen: boolean };
  readonly collection: string;
  readonly plan: Plan;
}
