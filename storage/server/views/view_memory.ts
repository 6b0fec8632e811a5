import { getHeapStatistics } from "node:v8";
import { toErrorData } from "../../../protocol/errors/error_data.ts";
import { LimitError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { View } from "./view.ts";

/** The most of the heap that open queries may take, whatever the limit says. */
const HEAP_SHARE = 1 / 4;

/** A view whose memory counts as one principal's. */
export interface ChargedView extends Pick<View, "fail"> {
  readonly principal: DID;
  /** Its space, if its principal is the serving runtime, which watches for the members of all spaces. */
  readonly servedIn?: DID;
  readonly isOpen: boolean;
  readonly ownMemory: number;
  /** What it may share with other views. Whoever keeps that adds it to the total, once. */
  readonly sharedMemory: number;
}

interface Account {
  readonly principal: DID;
  /** Oldest first. */
  readonly views: Set<ChargedView>;
  /** What its queries would take if they shared no items. */
  bytes: number;
}

/**
 * Keeps open queries and other views within the server's memory for them. Anyone may use what is free. When none
 * is, the principal whose views are the largest loses their newest, so that nobody is shut out.
 */
export class ViewMemory {
  /** What all queries take now. Items are counted by their pools, once each. */
  readonly total = { bytes: 0 };
  readonly #max: number;
  readonly #accounts = new Map<DID, Account>();
  readonly #charges = new Map<ChargedView, { account: Account; own: number; all: number }>();

  constructor(limit: number) {
    this.#max = Math.min(limit, Math.floor(HEAP_SHARE * getHeapStatistics().heap_size_limit));
  }

  /** Call it after a view has opened, changed its content or its principal, or closed. */
  update(view: ChargedView): void {
    const old = this.#charges.get(view);
    if (old) {
      this.total.bytes -= old.own;
      old.account.bytes -= old.all;
      if (!view.isOpen || old.account.principal !== view.principal) this.#leave(old.account, view);
    }
    if (!view.isOpen) return void this.#charges.delete(view);
    const { principal, ownMemory: own, sharedMemory } = view;
    const account = this.#accounts.get(principal) ?? { principal, views: new Set(), bytes: 0 };
    this.#accounts.set(principal, account);
    account.views.add(view);
    account.bytes += own + sharedMemory;
    this.total.bytes += own;
    this.#charges.set(view, { account, own, all: own + sharedMemory });
  }

  /** Refuses watches until the queries fit. Others who watch the same query keep it. */
  enforce(): void {
    const max = this.#max;
    while (this.total.bytes > max) {
      const { principal, views } = this.#accounts.values()
        .reduce((most, account) => account.bytes > most.bytes ? account : most);
      const message = `Open queries take all of the server's ${max} bytes for them, and this ` +
        "principal's take the most: close some, or lower their limits";
      const error = toErrorData(new LimitError(message, { code: "queryMemory", max }));
      firstToGo(views).fail(error, principal);
    }
  }

  #leave(account: Account, view: ChargedView): void {
    account.views.delete(view);
    if (account.views.size === 0) this.#accounts.delete(account.principal);
  }
}

/** The newest of a principal's views. Of served ones, the newest in the space whose views are the largest. */
function firstToGo(views: Iterable<ChargedView>): ChargedView {
  return Map.groupBy(views, ({ servedIn }) => servedIn).values()
    .map((group) => ({
      newest: group.at(-1)!,
      bytes: group.reduce((sum, view) => sum + view.ownMemory + view.sharedMemory, 0),
    }))
    .reduce((most, group) => group.bytes > most.bytes ? group : most).newest;
}
