import type { Listing } from "../../../protocol/across/listing.ts";
import { toErrorData } from "../../../protocol/errors/error_data.ts";
import type { LimitError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { rootOf } from "../../../protocol/identity/space_did.ts";
import { diff } from "../../../protocol/json/diff.ts";
import type { Subject } from "../../../protocol/query/field.ts";
import { tooManyOlder } from "../../../protocol/query/page.ts";
import type { Plan } from "../../../protocol/query/plan.ts";
import type { Space } from "../cache/space.ts";
import type { IndexKeeper } from "../indexes/index_keeper.ts";
import { checkSkipped } from "../queries/filler.ts";
import { plansOf } from "../queries/migrating_view.ts";
import type { Queries } from "../queries/queries.ts";
import type { Context } from "../rounds/context.ts";
import { STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { Session } from "../sessions/session.ts";
import { SessionView } from "../views/session_view.ts";
import type { Causes } from "../views/views.ts";
import { MergedKeys } from "./merged_keys.ts";
import { ReadableSpaces } from "./readable_spaces.ts";
import { RunReader, Step } from "./run_reader.ts";
import { searchedKeys } from "./searched_keys.ts";
import { StoredKeys } from "./stored_keys.ts";

/** About what a space takes in a listing, as bytes of JSON. */
const SPACE_BYTES = 150;

/** What a listing is asked for. */
export interface Request {
  readonly under: DID;
  /** What the keys of the items start with in each space, and which of them are wanted. */
  readonly query?: { readonly collection: string; readonly plan: Plan };
}

export interface Owner {
  readonly context: Context;
  readonly tasks: Tasks;
  readonly indexes: IndexKeeper;
  readonly queries: Queries;
  closed(view: ListingView): void;
}

/** Tells one client which spaces of a subtree have the items of a query's page. */
export class ListingView extends SessionView {
  readonly request: Request;
  readonly #owner: Owner;
  /** The page's keys, and for a query that migrates, those of the older items. */
  readonly #parts: readonly RunReader[];
  /** Set from the first step on, when the tree is in the cache. */
  #tree: { readonly root: Space; readonly readable: ReadableSpaces; pin: Disposable } | undefined;
  #shown: Listing | undefined;
  #within: Listing["within"];
  #work: Promise<void> | undefined;

  constructor(owner: Owner, session: Session, request: Request) {
    super(session, owner.context.views.memory);
    this.request = request;
    this.#owner = owner;
    const { context, indexes, queries: { searches } } = owner;
    const { collection = "", plan } = request.query ?? {};
    const plans = !plan ? [] : plan.reading.migrating ? plansOf(plan) : [plan];
    this.#parts = plans.map((plan) => {
      const asking = { view: this, collection, plan };
      const source = plan.search
        ? searchedKeys(searches, asking)
        : new StoredKeys(context, indexes, asking);
      return new RunReader(context, { keys: new MergedKeys(plan), source, collection });
    });
    this.mayBeSlow(context.clock);
    this.#resume();
  }

  /** Whether the cache has started its tree afresh, so that it no longer hears of changes. */
  get isOrphaned(): boolean {
    const root = this.#tree?.root;
    return !!root && this.#owner.context.cache.find(root.did) !== root;
  }

  /** About how many rows and spaces bringing it up to date goes through. */
  get weight(): number {
    return this.#parts.reduce(
      (sum, { keys }) => sum + keys.size,
      this.request.query?.plan.limit ?? 0,
    );
  }

  covers(space: Space): boolean {
    return this.#tree?.readable.spaces.get(space.did) === space;
  }

  /** Takes the changed items of a space that it covers. Returns whether its page may differ. */
  itemsChanged(space: Space, items: readonly Subject[]): boolean {
    let hasMoved = false;
    for (const { keys } of this.#parts) {
      for (const item of items) hasMoved = keys.change(space.did, item) || hasMoved;
    }
    return hasMoved;
  }

  /** Has a space read again, in place of taking its changes. */
  outdate(space: Space): void {
    for (const { keys } of this.#parts) keys.reset(space);
  }

  /** Nothing is sent until the spaces have been looked at, so a change elsewhere in the tree does not show. */
  accessChanged(spaces: readonly DID[] | "all"): void {
    this.#tree?.readable.doubt(spaces);
  }

  /** Brings what is shown up to date: at once if that needs no reading and it `mayNow`, and otherwise in tasks. */
  refresh(causes: Causes, mayNow: boolean): void {
    if (!this.isOpen || !this.#tree) return;
    if (this.#tree.readable.isCurrent) {
      if (mayNow && this.#parts.every(({ keys }) => keys.short.length === 0)) {
        return this.#publish();
      }
      if (this.#shown) this.#show({ ...this.#shown, filling: true });
    }
    const release = this.holdBarriers(causes());
    this.#resume().then(release);
  }

  protected override stop(): void {
    super.stop();
    this.#tree?.pin[Symbol.dispose]();
    this.#owner.closed(this);
  }

  /** Runs steps in its principal's share until it is up to date. */
  #resume(): Promise<void> {
    return this.#work ??= this.#run().catch((error) => this.fail(toErrorData(error)));
  }

  async #run(): Promise<void> {
    const share = { space: rootOf(this.request.under), principal: this.principal };
    for (let [items, bytes] = [0, 0];;) {
      const step = await this.#owner.tasks.withSpace(share, (root) => this.#step(root));
      if (!step) return;
      items += step.skipped.items;
      bytes += step.skipped.bytes;
      if (items > 0) checkSkipped(this.#parts[0].keys.plan, { items, bytes });
      for (const build of step.builds) await this.#build(build);
    }
  }

  /** Returns nothing once there is no more to do. */
  async #step(root: Space): Promise<Step | undefined> {
    if (this.isOrphaned) this.fail(STORE_UNAVAILABLE);
    if (!this.isOpen) return undefined;
    const { readable } = this.#tree ??= this.#hold(root);
    const { came, gone } = readable.step();
    if (came.length + gone.length > 0) this.#within = undefined;
    for (const { keys } of this.#parts) {
      for (const space of gone) keys.delete(space);
      for (const space of came) keys.reset(space);
    }
    this.#charge();
    if (!readable.isCurrent) return new Step();
    for (const reader of this.#parts) {
      const { short } = reader.keys;
      if (short.length > 0) return await reader.step(short);
    }
    this.#work = undefined;
    this.#publish();
  }

  #hold(root: Space): { root: Space; readable: ReadableSpaces; pin: Disposable } {
    const { cache, settings } = this.#owner.context;
    const { principal, request: { under } } = this;
    const fail = (error: LimitError) => this.fail(toErrorData(error));
    const pin = cache.pin(root.did, { holder: principal, fail });
    return { root, pin, readable: new ReadableSpaces(settings, root, { under, principal }) };
  }

  /** A space that has been taken away meanwhile needs no index, and fails nothing. */
  async #build({ space, build }: Step["builds"][number]): Promise<void> {
    const isWanted = () => this.isOpen && this.#tree!.readable.admits(space);
    try {
      if (isWanted()) await build();
    } catch (error) {
      if (isWanted()) throw error;
    }
  }

  #charge(): void {
    const spaces = this.#tree!.readable.spaces.size * SPACE_BYTES;
    this.charge(this.#parts.reduce((sum, { keys }) => sum + keys.bytes, spaces));
  }

  #publish(): void {
    const { root, readable: { spaces } } = this.#tree!;
    const [page, older] = this.#parts.map(({ keys }) => keys);
    const each = <T>(dids: Iterable<DID>, value: T) =>
      Object.fromEntries(Array.from(dids, (did) => [did, value]));
    if (!page) return this.#show({ counts: each(spaces.keys(), 0), more: false });
    if (older?.hasMore) return this.fail(toErrorData(tooManyOlder()));
    const counts = page.counts();
    for (const space of older?.counts().keys() ?? []) counts.set(space, counts.get(space) ?? 0);
    // The spaces that stay keep their places, so that the patch has only what differs.
    const staying = (Object.keys(this.#shown?.counts ?? {}) as DID[]).filter((it) =>
      counts.has(it)
    );
    this.#charge();
    this.#show({
      counts: { ...each(staying, 0), ...Object.fromEntries(counts) },
      more: page.hasMore,
      ...this.request.under !== root.did &&
        { within: this.#within ??= each(spaces.keys(), 1 as const) },
    });
  }

  #show(listing: Listing): void {
    const patch = diff(this.#shown, listing);
    this.#shown = listing;
    if (patch.length > 0 && this.isOpen) this.show(patch, this.#owner.context.clock.token(9));
  }
}
