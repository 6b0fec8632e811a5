import type { Clock } from "../../../protocol/async/clock.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { AccessFeed } from "../access/access_feed.ts";
import type { PersonalAllowance } from "../access/personal_allowance.ts";
import type { Quota } from "../access/quota.ts";
import type { Cache } from "../cache/cache.ts";
import type { Outboxes } from "../../endpoint/outbox.ts";
import type { RecentPrincipals } from "../../endpoint/recent_principals.ts";
import type { Settings } from "../../endpoint/settings.ts";
import type { CommitHooks } from "../commit/commit_hooks.ts";
import type { Views } from "../views/views.ts";
import type { Space } from "../cache/space.ts";
import type { Store } from "../store/store.ts";
import type { LargeDocuments } from "./large_documents.ts";
import type { TreeLoader } from "./tree_loader.ts";

/** What the parts of one server share. */
export interface Context {
  readonly settings: Settings;
  readonly clock: Clock;
  readonly store: Store;
  readonly cache: Cache;
  readonly largeDocuments: LargeDocuments;
  readonly treeLoader: TreeLoader;
  readonly outboxes: Outboxes;
  readonly accessFeed: AccessFeed;
  readonly quota: Quota;
  readonly personalAllowance: PersonalAllowance;
  readonly audience: DID;
  readonly ownership: Ownership;
  /** The features' parts in each commit, and their kinds of view. */
  readonly commitHooks: CommitHooks;
  readonly views: Views;
  /** How many have been answered, by outcome. */
  readonly commits: { applied: number; failed: number };
  /** Those who have just had a commit or asked for a task. */
  readonly active: RecentPrincipals;
  /** Asks for a round. */
  wake(): void;
  /** Whether a grant that decides levels there has ended, and its revoke is yet to be committed. Nothing may use the space meanwhile. */
  isOverdue(space: Space): boolean;
  expectExpiry(time: number): void;
}

/** One kind of work. Lanes run one at a time, so each has the cache and the store to itself as it runs. */
export interface Lane {
  readonly hasWork: boolean;
  /** Does a bounded amount of it. `elapsed` is the milliseconds that the round has taken so far. */
  run(elapsed?: number): Promise<void>;
  /** The server is closing. */
  stop?(): void;
}

/** A lane whose work is due by the clock, and must be done before that of any other. */
export interface FirstLane extends Lane {
  /** Reads the clock, which `hasWork` then goes by. */
  look(): void;
}

/** Which spaces are this server's to serve. */
export interface Ownership {
  owns(space: DID): boolean;
  /** Gives them all up, if it can no longer be sure of them. */
  verify(): void;
  /** Resolves once each server that has a space has read what the store says now of who is disabled. */
  allHaveHeard(): Promise<void>;
}

export const SOLE_OWNER: Ownership = {
  owns: () => true,
  verify() {},
  allHaveHeard: () => Promise.resolve(),
};
