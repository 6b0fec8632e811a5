// A query of items as they are once migrated. The server can't run a migration, so one view has both
// the page of the current items and the older ones, which its client migrates and puts in place. An
// item that is migrated in the store therefore moves from one part to the other in one change.
import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { checkCount } from "../../../protocol/input/options.ts";
import type { JsonObject } from "../../../protocol/json/json.ts";
import { invalidQuery } from "../../../protocol/query/invalid_query.ts";
import { MAX_OLDER_ITEMS } from "../../../protocol/query/limits.ts";
import { Plan } from "../../../protocol/query/plan.ts";
import { AT_VERSION, ID_FIELD } from "../../../protocol/query/field.ts";
import type { WindowFlags } from "../../../protocol/query/types.ts";
import { MAX_SCHEMA_VERSION } from "../../../protocol/schema/schema_version.ts";
import type { Ticket } from "../../endpoint/barriers.ts";
import type { Peer, Session } from "../sessions/session.ts";
import type { LiveCollection } from "./live_collection.ts";
import { type Content, type Owner, QueryView } from "./query_view.ts";

/** The index of the older items has room for this many fields besides their version. */
const MOST_KEPT = 4;

/**
 * The plans of the current items that are in a query's page, and of all others that may be. Those are
 * older, unless the query is outdated.
 */
export function plansOf(plan: Plan): [current: Plan, older: Plan] {
  const { version, keeps } = plan.reading.migrating!;
  checkCount(version, "version", MAX_SCHEMA_VERSION);
  if (!Array.isArray(keeps)) throw invalidQuery("keeps must be a list of fields");
  const { migrating: _, ...query } = plan.query as JsonObject;
  const where = query.where as JsonObject;
  const kept = plan.indexed.map(({ fields }) => fields[0])
    .filter((field) => field === ID_FIELD || keeps.includes(field)).slice(0, MOST_KEPT);
  const isCurrent = AT_VERSION + version;
  return [
    Plan.from({ ...query, where: { ...where, [isCurrent]: true } }),
    Plan.from({
      where: {
        ...Object.fromEntries(kept.map((field) => [field, where[field]])),
        [isCurrent]: false,
      },
      limit: MAX_OLDER_ITEMS,
      defaults: plan.reading.defaults,
    }),
  ];
}

function noItems(flags: WindowFlags): Content {
  return { rows: [], more: false, flags, digests: [], bytes: 0 };
}

/** Its own window has the current items. */
export class MigratingView extends QueryView {
  readonly #older: OlderItems;
  readonly #schemaVersion: number;

  constructor(collection: LiveCollection, plan: Plan, principal: DID, owner: Owner) {
    const [current, older] = plansOf(plan);
    super(collection, current, principal, owner);
    this.#schemaVersion = plan.reading.migrating!.version;
    this.#older = new OlderItems(this, older, { ...owner, enoughBytes: owner.maxBytes });
  }

  override get parts(): readonly QueryView[] {
    return [this, this.#older];
  }

  override get isIncomplete(): boolean {
    return this.loading || this.#older.loading;
  }

  protected override content(): Content | undefined {
    const [current, older] = [super.content()!, this.#older.window];
    const { newest } = current.flags;
    if (newest && newest > this.#schemaVersion) return noItems({ newest });
    if (older.isShort) return undefined;
    if (older.isFull) return noItems({ ...newest && { newest }, unmigrated: true });
    return {
      ...current,
      rows: older.rows.concat(current.rows),
      digests: [older.digests.first(older.rows.length), ...current.digests],
      bytes: older.pageBytes + current.bytes,
    };
  }
}

/** It is filled and kept current like any query. Its watchers are those of its root. */
class OlderItems extends QueryView {
  readonly #root: QueryView;

  constructor(root: QueryView, plan: Plan, owner: Owner) {
    super(root.collection, plan, root.principal, owner);
    this.#root = root;
  }

  override get root(): QueryView {
    return this.#root;
  }

  override get sessions(): Session[] {
    return this.#root.sessions;
  }

  override get servedIn(): DID | undefined {
    return this.#root.servedIn;
  }

  /** Too many bytes do not fail it, so that the query heals when they have been migrated. */
  override checkSize(): boolean {
    return this.isOpen;
  }

  override publish(): void {
    this.#root.publish();
  }

  override holdBarriers(causes?: ReadonlyMap<Peer, Ticket>): () => void {
    return this.#root.holdBarriers(causes);
  }

  override fail(error: ErrorData, only?: DID): void {
    this.#root.fail(error, only);
  }
}
