import type { BlobInfo, CollectOptions } from "../../../protocol/blobs/listing.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { rootOf } from "../../../protocol/identity/space_did.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { CallResult } from "../../../protocol/wire/server_calls.ts";
import { encodePatch } from "../cache/large_values.ts";
import type { CommitHook } from "../commit/commit_hook.ts";
import type { RunStepInSpace } from "../rounds/steps.ts";
import { STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import { isOnlyForPieces, isUnwanted, loadRecords } from "./blob_record.ts";
import type { BlobState, BlobWriter } from "./blob_writer.ts";
import { scanDocuments } from "./document_scan.ts";
import { HashSearch } from "./hash_search.ts";

const DEFAULT_GRACE = 24 * 3_600_000;
/** One call searches for about so many blobs, which bounds its memory and its answer. */
const MOST_CANDIDATES = 10_000;
/** The blobs that one step lists. */
const PAGE = 125;

type Request = CollectOptions & { readonly after?: string };
type Result = CallResult<"collectBlobs">;

interface Caller {
  readonly principal: DID;
  readonly runStep: RunStepInSpace;
}

/** Which blobs a search is for. */
interface Selection {
  /** Adds the candidates to `search`. */
  find(runStep: RunStepInSpace, search: HashSearch): Promise<void>;
  /** Whether to delete a candidate that no document names. */
  decide(state: BlobState): boolean;
}

/** Deletes the blobs that no piece holds, and that no document of their space names. */
export class Collector {
  readonly #writer: BlobWriter;
  /** The searches that are under way, by space. */
  readonly #searches = new SetMap<DID, HashSearch>();
  /** Each principal's last call. Their calls run one at a time, so many take no more memory than one. */
  readonly #lastCalls = new Map<DID, Promise<unknown>>();

  /**
   * Shows each search what is committed meanwhile, since that may be behind its scan. An upload or a
   * hold changes the blob's record, whose key names the hash.
   */
  readonly hook: CommitHook = {
    derive: ({ documents }) => {
      if (this.#searches.size === 0) return undefined;
      for (const { space, key, staged } of documents) {
        for (const search of this.#searches.get(space.did)) {
          search.read(key);
          search.read(encodePatch(staged.change!.patch));
        }
      }
    },
  };

  constructor(writer: BlobWriter) {
    this.#writer = writer;
  }

  async collect(request: Request, caller: Caller): Promise<Result> {
    const [collected, spared]: BlobInfo[][] = [[], []];
    let next: string | undefined;
    await this.#inOrder(caller, {
      find: async (runStep, search) => void (next = await findCandidates(runStep, search, request)),
      decide({ hash, blob, record }) {
        const goes = request.all || isOnlyForPieces(record);
        (goes ? collected : spared).push({ hash, size: blob!.size });
        return goes && !request.dryRun;
      },
    });
    return { collected, spared, ...next !== undefined && { next } };
  }

  /** Deletes released blobs that nothing keeps. `take` gives them, between two batches of commits. */
  collectReleased(take: () => Iterable<string>, caller: Caller): Promise<void> {
    return this.#inOrder(caller, {
      find: (runStep, search) =>
        runStep(() => {
          for (const hash of take()) search.add(hash);
          return Promise.resolve();
        }),
      decide: ({ record }) => isUnwanted(record),
    });
  }

  async #inOrder(caller: Caller, selection: Selection): Promise<void> {
    const { principal } = caller;
    const run = () => this.#sweep(caller, selection);
    const call = this.#lastCalls.get(principal)?.then(run, run) ?? run();
    this.#lastCalls.set(principal, call);
    try {
      await call;
    } finally {
      if (this.#lastCalls.get(principal) === call) this.#lastCalls.delete(principal);
    }
  }

  async #sweep(caller: Caller, { find, decide }: Selection): Promise<void> {
    using stack = new DisposableStack();
    const search = new HashSearch();
    const runStep = await this.#watch(search, caller.runStep, stack);
    await find(runStep, search);
    await scanDocuments(runStep, search);
    for (const hash of search.unnamed) {
      const upload = await runStep(async (space) => {
        if (!search.unnamed.has(hash)) return undefined;
        const state = await this.#writer.load(space, hash);
        return state.blob && decide(state) ? await this.#writer.remove(state) : undefined;
      });
      if (upload) await this.#writer.dropChunks(upload, caller.principal);
    }
  }

  /** Shows `search` the space's commits until `stack` ends. The steps that it returns fail if it may have missed one. */
  #watch(
    search: HashSearch,
    runStep: RunStepInSpace,
    stack: DisposableStack,
  ): Promise<RunStepInSpace> {
    return runStep((watched, { cache }) => {
      const { did } = watched;
      this.#searches.add(did, search);
      stack.defer(() => this.#searches.delete(did, search));
      // A pinned space is read anew only after a failure, or after another server has had it.
      stack.use(cache.pin(rootOf(did)));
      return Promise.resolve<RunStepInSpace>((step) =>
        runStep((space, context) => {
          if (space !== watched) throw fromErrorData(STORE_UNAVAILABLE);
          return step(space, context);
        })
      );
    });
  }
}

/** Adds the blobs that are past their grace and not held. Returns where the next call goes on, if one must. */
async function findCandidates(
  runStep: RunStepInSpace,
  search: HashSearch,
  { after, grace = DEFAULT_GRACE }: Request,
): Promise<string | undefined> {
  do {
    after = await runStep(async (space, context) => {
      const { store, clock } = context;
      const hashes = await store.listKeys({ space: space.did, of: "blobs", after, limit: PAGE });
      const records = await loadRecords(context, space, hashes);
      records.forEach(({ pieces, lastUploadedAt = -Infinity }, i) => {
        if (!pieces && lastUploadedAt + grace <= clock.now()) search.add(hashes[i]);
      });
      return hashes.length === PAGE ? hashes.at(-1) : undefined;
    });
  } while (after && search.unnamed.size < MOST_CANDIDATES);
  return after;
}
