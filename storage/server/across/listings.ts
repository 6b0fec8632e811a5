import { directoryOfTree } from "../../../protocol/access/directory.ts";
import { ABSENT } from "../../../protocol/document/commit.ts";
import { ValidationError } from "../../../protocol/errors/errors.ts";
import { type DID, parseDID } from "../../../protocol/identity/did.ts";
import { rootOf } from "../../../protocol/identity/space_did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Subject } from "../../../protocol/query/field.ts";
import { Plan } from "../../../protocol/query/plan.ts";
import { Counts } from "../../../protocol/util/counts.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { StagedChanges } from "../commit/commit_hook.ts";
import { type ItemChange, itemsAmong } from "../indexes/indexes.ts";
import { Candidate, Item } from "../queries/item.ts";
import { Visits } from "../queries/visits.ts";
import { STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import type { Session } from "../sessions/session.ts";
import type { View } from "../views/view.ts";
import type { TellWatchers, ViewSource } from "../views/views.ts";
import { ListingView, type Owner } from "./listing_view.ts";

/** How many rows and spaces a batch goes through to publish one principal's listings. The rest follow in tasks. */
const MOST_WEIGHT_AT_ONCE = 2 ** 15;
/** Past this many changed lists in a tree, its listings look at all their spaces. */
const FEW_SPACES = 16;

/**
 * The view `["under", space, collection, query]`, or for a count `["under", space, label]`, in the directory of the space's tree. For a space that is
 * missing or wholly forbidden it is empty.
 */
export class Listings implements ViewSource {
  readonly #owner: Owner;
  /** The open ones, by the root of their tree. */
  readonly #open = new SetMap<DID, ListingView>();

  constructor(parts: Omit<Owner, "closed">) {
    const closed = (view: ListingView) => this.#open.delete(rootOf(view.request.under), view);
    this.#owner = { ...parts, closed };
  }

  audienceOf({ actor }: Session): string {
    return actor.key;
  }

  open(session: Session, [space, name, json]: readonly Json[]): View {
    const under = parseDID(space, "under");
    if (session.space !== directoryOfTree(under)) {
      throw new ValidationError("Only a tree's directory lists its spaces", { code: "view" });
    }
    const query = json === undefined
      ? undefined
      : { collection: this.#owner.queries.audienceOf(session, [name]), plan: Plan.from(json) };
    const view = new ListingView(this.#owner, session, { under, query });
    this.#open.add(rootOf(under), view);
    return view;
  }

  committed(changes: StagedChanges): TellWatchers | undefined {
    if (this.#open.size === 0) return undefined;
    const touched = new Set([...this.#takeAccess(changes), ...this.#takeItems(changes)]);
    if (touched.size === 0) return undefined;
    return (causes) => {
      const weights = new Counts<DID>();
      for (const view of touched) {
        weights.add(view.principal, view.weight);
        view.refresh(causes, weights.get(view.principal) <= MOST_WEIGHT_AT_ONCE);
      }
    };
  }

  interrupted(): void {
    for (const root of this.#open.keys()) {
      for (const view of this.#open.get(root)) if (view.isOrphaned) view.fail(STORE_UNAVAILABLE);
    }
  }

  *#takeAccess({ affected, access, erased, deletions }: StagedChanges): Iterable<ListingView> {
    const changed = new SetMap<DID, DID>();
    const named = new SetMap<DID, DID>();
    const note = (space: DID) => changed.add(rootOf(space), space);
    for (const { spaces, principals } of affected) {
      for (const { did } of spaces) note(did);
      for (const [{ root }, principal] of principals) named.add(root.did, principal);
    }
    // A space that has just been made is only in the log of access.
    for (const { space } of access) note(space);
    for (const { space } of erased) note(space.did);
    const cut = new Set(deletions.map(({ space }) => rootOf(space)));
    for (const root of new Set([...changed.keys(), ...named.keys(), ...cut])) {
      const spaces = [...changed.get(root)];
      const isWide = cut.has(root) || spaces.length > FEW_SPACES;
      for (const view of this.#open.get(root)) {
        view.accessChanged(isWide || named.get(root).has(view.principal) ? "all" : spaces);
        yield view;
      }
    }
  }

  *#takeItems(changes: StagedChanges): Iterable<ListingView> {
    const documents = changes.documents.filter(({ space }) =>
      this.#open.get(rootOf(space.did)).size
    );
    const all = itemsAmong({ ...changes, documents });
    const visits = new Visits(all.length);
    for (const [space, inSpace] of Map.groupBy(all, ({ space }) => space)) {
      const byCollection = new Map<string | undefined, Subject[]>();
      for (const [collection, items] of Map.groupBy(inSpace, ({ collection }) => collection)) {
        byCollection.set(collection, items.map(subjectOf));
      }
      for (const view of this.#open.get(rootOf(space.did))) {
        const items = byCollection.get(view.request.query?.collection);
        if (!items || !view.covers(space)) continue;
        const search = view.request.query?.plan.search;
        const mayVisit = (item: Subject) =>
          visits.take(view.principal, search, item instanceof Candidate ? item : undefined);
        if (!items.every(mayVisit)) view.outdate(space);
        else if (!view.itemsChanged(space, items)) continue;
        yield view;
      }
    }
  }
}

function subjectOf({ id, staged, draft }: ItemChange): Subject {
  return staged.version === ABSENT
    ? { id, value: undefined }
    : new Candidate(new Item(id, staged, draft.peek([])!));
}
