import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import { StoreError } from "../../../protocol/errors/errors.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import { keyOfItem, type SortField, TOP } from "../../../protocol/query/sort_key.ts";
import type { Context } from "../rounds/context.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { commitOwn } from "../commit/own_commit.ts";
import { readSome } from "../cache/read_some.ts";
import type { Document, Space } from "../cache/space.ts";
import { STORE_UNAVAILABLE, writeFailure } from "../rounds/store_failure.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { IndexUsers } from "./index_users.ts";
import { BY_ID, catalogKey, indexName } from "./indexes.ts";

/** What one step reads, before other work has its turn. */
const STEP_ITEMS = 2_000;
const STEP_BYTES = 16 * 2 ** 20;

export interface IndexRequest {
  readonly space: Space;
  readonly collection: string;
  readonly name: string;
  readonly fields: readonly SortField[];
}

/** Builds an index in steps, while its collection goes on being written. */
export class IndexBuilder {
  readonly #tasks: Tasks;
  readonly #users: IndexUsers;
  readonly #building = new Map<string, Promise<void>>();

  constructor(tasks: Tasks, users: IndexUsers) {
    this.#tasks = tasks;
    this.#users = users;
  }

  /** Resolves when the index is ready, or once no query wants it or it was dropped. The next starts over. */
  build(request: IndexRequest, principal: DID): Promise<void> {
    const { name } = request;
    if (!this.#building.has(name)) {
      this.#building.set(
        name,
        this.#build(request, principal).catch(explain).finally(() => this.#building.delete(name)),
      );
    }
    return this.#building.get(name)!;
  }

  async #build(request: IndexRequest, principal: DID): Promise<void> {
    const { space, name, fields } = request;
    let [isDeclared, isOver] = [false, false];
    const step = <T>(job: (context: Context, catalog: Document) => Promise<T>) =>
      this.#tasks.withSpace({ space: space.did, principal }, async (found, context) => {
        isOver ||= !this.#users.isInUse(name);
        if (isOver) return undefined;
        // Otherwise it has been another server's since the last step.
        if (found !== space) throw fromErrorData(STORE_UNAVAILABLE);
        const catalog = await loadCatalog(context, space, request.collection);
        // It made way for another, or its home space was deleted, and writes since have passed it by.
        isOver = isDeclared && !catalog.draft.peek([name]);
        return isOver ? undefined : await job(context, catalog);
      });
    await step((context, catalog) => this.#declare(context, catalog, request));
    isDeclared = true;
    for (let from: string | undefined = ""; from !== undefined;) {
      from = await step((context) => fill(context, request, from!));
    }
    await step((context, catalog) =>
      commitOwn(
        context,
        editing(catalog, [["set", [name], { fields, ready: true }]]),
        { spaces: [space] },
      )
    );
  }

  #declare(
    context: Context,
    catalog: Document,
    { space, name, fields }: IndexRequest,
  ): Promise<void> {
    const others = Object.keys(catalog.draft.peek([]) ?? {}).filter((other) => other !== name);
    const droppedIndexes = this.#users.makeWay(name, others);
    const patch: Patch = [...droppedIndexes.map((dropped) => ["delete", [dropped]] as const), [
      "set",
      [name],
      { fields, ready: false },
    ]];
    return commitOwn(context, editing(catalog, patch), {
      spaces: [space],
      droppedIndexes,
    });
  }
}

function editing({ key }: Document, patch: Patch): Parameters<typeof commitOwn>[1] {
  return (stage, space) =>
    stage.applyOwn(space, (attempt) => {
      attempt.isExempt = true;
      attempt.write(key, patch);
    });
}

function explain(error: unknown): never {
  if (!writeFailure(error)) throw error;
  throw new StoreError("The query needs a new index, and the server could not write to its store", {
    code: "index",
  });
}

export async function loadCatalog(
  { cache }: Context,
  space: Space,
  collection: string,
): Promise<Document> {
  const catalog = cache.document(space, catalogKey(collection));
  await cache.loadHeads([catalog]);
  await cache.loadBodies([catalog]);
  return catalog;
}

/** Indexes the next items, past the cache. Returns where to go on from, unless that was the last. */
async function fill(
  { store }: Context,
  { space, collection, name, fields }: IndexRequest,
  from: string,
): Promise<string | undefined> {
  const [found] = await store.scanIndex({
    index: indexName(space.did, collection, BY_ID),
    ranges: [[from, TOP]],
    limit: STEP_ITEMS,
  });
  if (found.length === 0) return undefined;
  const texts = await readSome(
    store,
    found.map(({ item }) => ({ space: space.did, key: collection + item })),
    STEP_BYTES,
  );
  const entries = texts.map((text, i) => ({
    index: name,
    item: found[i].item,
    key: keyOfItem(fields, found[i].item, JSON.parse(text)),
  }));
  // Naming the space makes the write fail if this server has given it up meanwhile.
  await store.write({
    documents: [],
    marks: [],
    spaces: [{ space: space.did, bytes: space.bytes }],
    entries,
  });
  return `${found[texts.length - 1].key}!`;
}
