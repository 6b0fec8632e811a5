import { getHeapStatistics } from "node:v8";
import { LimitError } from "../../../protocol/errors/errors.ts";
import type { Limits } from "../../../protocol/errors/limits.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { Session } from "../sessions/session.ts";
import type { Space } from "./space.ts";

/** The most that the trees in use may take, whatever the limit says. */
const QUARTER_OF_HEAP = Math.floor(getHeapStatistics().heap_size_limit / 4);

/** A lone space whose list takes less than this costs about as much as a session, and is not charged. */
const SMALLEST_CHARGE = 2_000;

export function budgetForTrees({ treeMemory }: Limits): number {
  return Math.min(treeMemory, QUARTER_OF_HEAP);
}

/** What one tree may grow to. The rest of the budget is left for marks, and for others' trees. */
export function budgetForOneTree(limits: Limits): number {
  return Math.floor(budgetForTrees(limits) * 2 / 3);
}

/** Something that keeps a tree in memory: a session, or a request that waits for the tree. */
export interface Hold {
  /** Whose share it counts towards. */
  readonly holder: DID;
  /** Lets go of the tree, and tells whoever wanted it. */
  fail(error: LimitError): void;
}

/** The serving runtime works for everyone, so each of its sessions is a holder of its own. */
export function holderOf({ peer, space, actor }: Session): DID {
  return peer.isServing ? space : actor.principal;
}

function rootAndBytes(space: Space): [root: Space, bytes: number] {
  return space.tree ? [space.tree.root, space.tree.footprint] : [space, space.listHeap];
}

interface Account {
  bytes: number;
  /** Its share of each tree, by when the trees came into use. */
  readonly shares: { root: Space; bytes: number; holds: readonly Hold[] }[];
}

/**
 * Keeps the access lists that the cache can't evict within a budget. Anyone may use what is free. When none
 * is, whoever holds the most loses their newest tree. The holders of a tree are charged equal shares of it.
 */
export class TreeMemory {
  /** The requests that wait for a tree, by its root. */
  readonly waiting = new SetMap<DID, Hold>();
  readonly #max: number;
  /** The bytes of each tree in use, by its root. Oldest first. */
  readonly #charges = new Map<Space, number>();
  #total = 0;

  constructor(max: number) {
    this.#max = max;
  }

  get total(): number {
    return this.#total;
  }

  /** Call it after a space's tree has changed size, or has gained or lost a hold. */
  update(space: Space): void {
    const [root, bytes] = rootAndBytes(space);
    const sessions = space.tree?.sessions.size ?? space.sessions.size + space.refused.size;
    const isHeld = sessions > 0 || this.waiting.get(root.did).size > 0;
    if (!isHeld || bytes < SMALLEST_CHARGE) return this.remove(root);
    this.#total += bytes - (this.#charges.get(root) ?? 0);
    this.#charges.set(root, bytes);
  }

  /** Makes room for the tree of a session that is opening, or refuses the session. */
  makeRoomFor(session: Session, space: Space): void {
    const [root, bytes] = rootAndBytes(space);
    if (this.#total - (this.#charges.get(root) ?? 0) + bytes <= this.#max) return;
    const hold: Hold = {
      holder: holderOf(session),
      fail: (error) => {
        this.waiting.delete(root.did, hold);
        session.crowdOut(error);
      },
    };
    this.waiting.add(root.did, hold);
    this.update(root);
    this.enforce();
    this.waiting.delete(root.did, hold);
    this.update(root);
  }

  remove(root: Space): void {
    this.#total -= this.#charges.get(root) ?? 0;
    this.#charges.delete(root);
  }

  /** Ends holds until the trees fit. Not during a batch of commits, since it ends sessions. */
  enforce(): void {
    const max = this.#max;
    // A tree is freed only by its last holder. Taking twice as many holders each time keeps the passes few.
    for (let count = 1; this.#total > max; count *= 2) {
      const message = `The access lists in use take all of the server's ${max} bytes for them, ` +
        "and this principal's take the most: close the spaces of some trees";
      const error = new LimitError(message, { code: "treeMemory", max });
      const accounts = this.#accounts().sort((a, b) => b.bytes - a.bytes);
      for (const [i, account] of accounts.slice(0, count).entries()) {
        const next = accounts[i + 1]?.bytes ?? 0;
        for (const { root, bytes, holds } of account.shares.toReversed()) {
          if (this.#total <= max) return;
          for (const hold of holds) hold.fail(error);
          this.update(root);
          if ((account.bytes -= bytes) < next) break;
        }
      }
    }
  }

  #accounts(): Account[] {
    const accounts = new Map<DID, Account>();
    for (const [root, charge] of this.#charges) {
      const holders = Map.groupBy(this.#holdsOn(root), ({ holder }) => holder);
      if (holders.size === 0) this.remove(root);
      const bytes = charge / holders.size;
      for (const [holder, holds] of holders) {
        const account = accounts.get(holder) ?? { bytes: 0, shares: [] };
        accounts.set(holder, account);
        account.bytes += bytes;
        account.shares.push({ root, bytes, holds });
      }
    }
    return [...accounts.values()];
  }

  *#holdsOn(root: Space): Iterable<Hold> {
    yield* this.waiting.get(root.did);
    for (const session of root.tree?.allSessions() ?? root.allSessions()) {
      yield { holder: holderOf(session), fail: (error) => session.crowdOut(error) };
    }
  }
}
