import { isDocumentName } from "../../../protocol/document/document_name.ts";
import { toErrorData } from "../../../protocol/errors/error_data.ts";
import { LimitError, quote, ValidationError } from "../../../protocol/errors/errors.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { itemOf } from "../../../protocol/query/items.ts";
import { MAX_LIST_LENGTH, Plan } from "../../../protocol/query/plan.ts";
import type { Context } from "../rounds/context.ts";
import type { Session } from "../sessions/session.ts";
import type { Space } from "../cache/space.ts";
import { logStoreFailure, STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { View } from "../views/view.ts";
import type { Causes, TellWatchers, ViewSource } from "../views/views.ts";
import { IndexBuilder } from "./index_builder.ts";
import { IndexUsers } from "./index_users.ts";
import { type ItemChange, itemsAmong } from "./indexes.ts";
import type { StagedChanges } from "../commit/commit_hook.ts";
import type { Version } from "../../../protocol/document/commit.ts";
import { LiveCollection } from "./live_collection.ts";
import { QueryView } from "./query_view.ts";
import { ResultWindow, type Row } from "./window.ts";

/** Opens queries, and keeps them current as batches of commits land. */
export class Queries implements ViewSource {
  readonly #context: Context;
  readonly #tasks: Tasks;
  readonly #builder: IndexBuilder;
  readonly #live = new WeakMap<Space, Map<string, LiveCollection>>();
  readonly #users = new IndexUsers();

  constructor(context: Context, tasks: Tasks) {
    this.#context = context;
    this.#tasks = tasks;
    this.#builder = new IndexBuilder(tasks, this.#users);
  }

  /** The session says whose instance of the collection is meant, so no query can name another's. */
  audienceOf({ actor }: Session, [name]: readonly Json[]): string {
    const key = isDocumentName(name) ? instanceKey(name, actor) : "";
    if (itemOf(key)?.id === "") return key;
    throw new ValidationError(`${quote(name)} does not name a collection`, { code: "view" });
  }

  open(session: Session, parameters: readonly Json[]): View {
    const [space, collection] = [session.openIn!, this.audienceOf(session, parameters)];
    const window = new ResultWindow(space, collection, new Plan(parameters[1], MAX_LIST_LENGTH));
    const collections = this.#live.get(space) ?? new Map<string, LiveCollection>();
    const live = collections.get(collection) ?? new LiveCollection();
    const view: QueryView = new QueryView(
      window,
      session.actor.principal,
      this.#context.settings.limits.queryBytes,
      () => {
        this.#users.delete(window.index.name, view);
        live.delete(view);
        if (live.isEmpty) collections.delete(collection);
      },
    );
    this.#live.set(space, collections.set(collection, live));
    this.#users.add(window.index.name, view);
    live.add(view);
    this.#load(view);
    return view;
  }

  holds(view: View, version: Version | null, staged: () => StagedChanges): boolean {
    return !view.loading && view.version === version &&
      !itemsAmong(staged()).some((item) => this.#touchedBy(item).has(view as QueryView));
  }

  committed(changes: StagedChanges): Promise<TellWatchers> | undefined {
    const items = itemsAmong(changes);
    return items.length > 0 ? this.#update(items) : undefined;
  }

  async #update(changes: readonly ItemChange[]): Promise<TellWatchers> {
    const touched = new Map<QueryView, Omit<Row, "key">[]>();
    for (const change of changes) {
      const { id, staged: { version, size }, draft } = change;
      for (const view of this.#touchedBy(change)) {
        if (!touched.has(view)) touched.set(view, []);
        touched.get(view)!.push({ id, version, size, value: draft.value! });
      }
    }
    const outcomes: TellWatchers[] = [];
    for (const [view, items] of touched) {
      view.window.put(items);
      try {
        const isFull = view.loading || !view.window.isShort ||
          await view.window.fill(this.#context);
        outcomes.push((causes) => {
          if (!isFull) this.#load(view, causes());
          view.publish();
        });
      } catch (error) {
        if (!(error instanceof LimitError)) logStoreFailure(this.#context, error);
        outcomes.push(() =>
          view.fail(error instanceof LimitError ? toErrorData(error) : STORE_UNAVAILABLE)
        );
      }
      this.#liveOf(view.window.index)?.noteWindow(view);
    }
    return (causes) => outcomes.forEach((tell) => tell(causes));
  }

  #liveOf({ space, collection }: { space: Space; collection: string }): LiveCollection | undefined {
    return this.#live.get(space)?.get(collection);
  }

  #touchedBy(change: ItemChange): ReadonlySet<QueryView> {
    return this.#liveOf(change)?.touchedBy(change.id, change.draft.peek([])) ?? new Set();
  }

  async #load(view: QueryView, causes?: ReturnType<Causes>): Promise<void> {
    const { window, window: { index } } = view;
    const release = view.holdBarriers(causes);
    const { principal } = view;
    const attempt = () =>
      this.#tasks.add(async (context) => {
        if (!view.isOpen) return true;
        view.loading = !await window.fill(context);
        this.#liveOf(index)?.noteWindow(view);
        if (!view.loading) view.publish();
        return !view.loading;
      }, principal);
    view.loading = true;
    try {
      while (!await attempt()) await this.#builder.build(index, principal);
    } catch (error) {
      view.fail(toErrorData(error));
    }
    release();
  }
}
