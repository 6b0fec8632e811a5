import type { DID } from "../../../protocol/identity/did.ts";
import type { Claim } from "../../../protocol/identity/slots.ts";

/** What a member has after a renewal. */
export interface Standing {
  readonly claims: readonly Claim[];
  /** How many slots it should have. */
  readonly share: number;
  /** The URL of every member. */
  readonly peers: readonly string[];
  readonly era: number;
  /** All the disabled principals, at first and whenever that has changed. */
  readonly disabled?: readonly DID[] | null;
}

export interface ArbiterEvents {
  /** Slots have come free, or a server has joined. */
  changed(): void;
  /** A call to the store may still take effect, or the membership is over. */
  doubt(): void;
  /** Another server has logged a change of access. */
  access(): void;
}

/**
 * Decides which server has which slots. A member keeps its slots until it releases them or its
 * membership ends, and from then on its store refuses every call.
 */
export interface Arbiter {
  listen(events: ArbiterEvents): void;
  /** Ends the last membership, once none of its writes is under way, and starts another. */
  join(url: string, lease: number): Promise<void>;
  /** Extends the lease, ends those that have run out, and claims free slots. Rejects if ours is over. */
  renew(lease: number): Promise<Standing>;
  release(slots: readonly number[]): Promise<void>;
  leave(): Promise<void>;
}
