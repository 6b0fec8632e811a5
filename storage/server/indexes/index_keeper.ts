import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import { StoreError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { equal } from "../../../protocol/json/diff.ts";
import type { Context } from "../rounds/context.ts";
import { STORE_UNAVAILABLE, writeFailure } from "../rounds/store_failure.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { EntryChange } from "../store/store.ts";
import { IndexBuilder } from "./index_builder.ts";
import { allowanceOf } from "./index_ledger.ts";
import { IndexSweeper } from "./index_sweeper.ts";
import { type IndexNote, IndexUpkeep } from "./index_upkeep.ts";
import { IndexUsers } from "./index_users.ts";
import { BY_ID, type IndexRequest } from "./indexes.ts";
import { loadCatalog, SpaceIndexes } from "./space_indexes.ts";

/** Growth of this much of a space's allowance is recorded at once, and less at the next sweep. */
const RECORDED_SHARE = 1 / 64;

/** The builds' runs share this much of `heapShare` evenly, up to `MOST_IN_RUNS` bytes. */
const RUNS_SHARE = 1 / 2;
const MOST_IN_RUNS = 32 * 2 ** 20;

/** What the upkeep of one space has yet to deal with. */
interface Backlog {
  /** Those since upkeep was last asked for, and the sum of their growth. */
  readonly recent: Map<string, IndexNote>;
  grown: number;
  /** Those that upkeep is to record. */
  readonly notes: IndexNote[];
  readonly abandoned: Set<string>;
  upkeep?: Promise<void>;
}

/** Has the indexes that queries ask for built, accounted for and removed, all in short tasks. */
export class IndexKeeper {
  readonly users: IndexUsers = new IndexUsers();
  readonly sweeper: IndexSweeper;
  readonly #context: Context;
  readonly #tasks: Tasks;
  readonly #building = new Map<string, Promise<void>>();
  readonly #builders = new Map<string, IndexBuilder>();
  readonly #backlogs = new Map<DID, Backlog>();

  constructor(context: Context, tasks: Tasks) {
    this.#context = context;
    this.#tasks = tasks;
    this.sweeper = new IndexSweeper(context, tasks, {
      spacesWithNotes: () => [...this.#backlogs.keys()],
      tend: (space) => this.#tend(space),
    });
  }

  /** Whether an index can be read. If so, that counts as a use. Call it from a lane or a task. */
  async use({ space, collection, name, fields }: IndexRequest): Promise<boolean> {
    if (equal(fields, BY_ID)) return true;
    if (!(await loadCatalog(this.#context, space, collection))[name]?.ready) return false;
    return this.#noteOf(space.did, collection, name).isUsed = true;
  }

  /** A commit writes entries to an index. */
  grows(space: DID, collection: string, name: string, bytes: number): void {
    this.#noteOf(space, collection, name).grown += bytes;
    const backlog = this.#backlogOf(space);
    backlog.grown += bytes;
    if (backlog.grown > RECORDED_SHARE * allowanceOf(this.#context.settings.limits)) {
      this.#tend(space);
    }
  }

  /** Commits have made these changes durable. A build must not bring back what they removed. */
  written(entries: readonly EntryChange[]): void {
    if (this.#builders.size === 0) return;
    for (const { index, key, item } of entries) {
      if (item === null) this.#builders.get(index)?.run.outdate(key);
    }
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
    const { space, name } = request;
    const builder = new IndexBuilder(request, this.users);
    const memory = Math.min(MOST_IN_RUNS, RUNS_SHARE * this.#context.settings.heapShare);
    this.#builders.set(name, builder);
    try {
      await this.#repeat({ space: space.did, principal }, (indexes) => {
        // It has been another server's since the last step, or a write to it was in doubt.
        if (indexes.space !== space && this.users.isInUse(name)) {
          throw fromErrorData(STORE_UNAVAILABLE);
        }
        return builder.step(indexes, memory / this.#builders.size);
      });
    } finally {
      this.#builders.delete(name);
      this.#backlogOf(space.did).abandoned.add(name);
      this.#tend(space.did, principal);
    }
  }

  /** Runs a space's upkeep to its end. After a failure, the next sweep takes it up again. */
  #tend(space: DID, principal?: DID): Promise<void> {
    const backlog = this.#backlogOf(space);
    for (const note of backlog.recent.values()) backlog.notes.push(note);
    backlog.recent.clear();
    backlog.grown = 0;
    if (backlog.upkeep) return backlog.upkeep;
    const upkeep = new IndexUpkeep(this.users, backlog.notes, backlog.abandoned);
    return backlog.upkeep = this.#repeat({ space, principal }, (indexes) => upkeep.step(indexes))
      .then(
        () => backlog.recent.size + backlog.notes.length + backlog.abandoned.size === 0,
        () => false,
      )
      .then((isDone) => {
        backlog.upkeep = undefined;
        if (isDone || !this.#context.ownership.owns(space)) this.#backlogs.delete(space);
      });
  }

  /** Runs `step` as one task after another, until it returns `false`. */
  async #repeat(
    share: { space: DID; principal?: DID },
    step: (indexes: SpaceIndexes) => Promise<boolean>,
  ): Promise<void> {
    for (let hasMore = true; hasMore;) {
      hasMore = await this.#tasks.withSpace(
        share,
        async (space, context) => await step(await SpaceIndexes.load(context, space)),
      );
    }
  }

  #backlogOf(space: DID): Backlog {
    const backlog = this.#backlogs.get(space) ??
      { recent: new Map(), grown: 0, notes: [], abandoned: new Set() };
    this.#backlogs.set(space, backlog);
    return backlog;
  }

  #noteOf(space: DID, collection: string, name: string): IndexNote {
    const { recent } = this.#backlogOf(space);
    const note = recent.get(name) ?? { name, collection, grown: 0, isUsed: false };
    recent.set(name, note);
    return note;
  }
}

function explain(error: unknown): never {
  if (!writeFailure(error)) throw error;
  throw new StoreError("The query needs a new index, and the server could not write to its store", {
    code: "index",
  });
}
