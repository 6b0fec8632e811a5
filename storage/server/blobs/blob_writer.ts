import type { DID } from "../../../protocol/identity/did.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { Space } from "../cache/space.ts";
import { commitOwn } from "../commit/own_commit.ts";
import type { Context } from "../rounds/context.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { Changes, StoredBlob } from "../store/store.ts";
import { type BlobRecord, loadRecords, patchFor, recordKey } from "./blob_record.ts";
import type { BlobViews } from "./blob_views.ts";
import { chargeWrite } from "./reader_allowance.ts";

/** What a blob takes from its space's `spaceBytes` besides its content and its record. */
export const BLOB_OVERHEAD = 256;

/** A hash in a space, as one task sees it. */
export interface BlobState {
  readonly space: Space;
  readonly hash: string;
  readonly blob: StoredBlob | undefined;
  readonly record: BlobRecord;
}

/**
 * Changes a blob together with its record, its space's size and its reader's allowance. Call `load`, and
 * then one of `add`, `update` and `remove`, in one task.
 */
export class BlobWriter {
  readonly #context: Context;
  readonly #tasks: Tasks;
  readonly #views: BlobViews;

  constructor(context: Context, tasks: Tasks, views: BlobViews) {
    this.#context = context;
    this.#tasks = tasks;
    this.#views = views;
  }

  async load(space: Space, hash: string): Promise<BlobState> {
    const [record] = await loadRecords(this.#context, space, [hash]);
    const blob = await this.#context.store.readBlob({ space: space.did, key: hash });
    return { space, hash, blob, record };
  }

  add(state: BlobState, blob: StoredBlob, record: BlobRecord): Promise<void> {
    return this.#addOrRemove(state, { blob, record, sign: 1 });
  }

  async update(state: BlobState, record: BlobRecord, { makesRoom = false } = {}): Promise<void> {
    const writes = await this.#writesFor(state, record, state.blob!.size);
    await this.#commit(state.space, writes, { also: { makesRoom } });
  }

  /** Returns the upload whose chunks are left to drop. Holds stay, until their pieces release them. */
  async remove(state: BlobState): Promise<string> {
    const { pieces } = state.record;
    await this.#addOrRemove(state, {
      blob: state.blob!,
      record: pieces ? { pieces } : {},
      sign: -1,
    });
    return state.blob!.upload;
  }

  /** Removes chunks that belong to no blob. If that fails, the store removes them later by itself. */
  async dropChunks(upload: string, principal: DID): Promise<void> {
    const dropSlice = () => this.#tasks.add(({ store }) => store.dropChunks(upload), principal);
    while (await dropSlice().catch(() => false));
  }

  /** The writes that replace a blob's record, and charge or refund the reader that it names. */
  async #writesFor(
    { space, hash, record: before }: BlobState,
    record: BlobRecord,
    size: number,
  ): Promise<[key: string, patch: Patch][]> {
    const writes: [string, Patch][] = [[recordKey(hash), patchFor(record)]];
    if (before.chargedTo === record.chargedTo) return writes;
    for (const [reader, sign] of [[before.chargedTo, -1], [record.chargedTo, 1]] as const) {
      if (reader) writes.push(await chargeWrite(this.#context, space, { reader, size, sign }));
    }
    return writes;
  }

  async #addOrRemove(
    state: BlobState,
    { blob, record, sign }: { blob: StoredBlob; record: BlobRecord; sign: 1 | -1 },
  ): Promise<void> {
    const [{ space, hash }, { size }] = [state, blob];
    const blobs = [{ space: space.did, key: hash, blob: sign > 0 ? blob : undefined }];
    await this.#commit(space, await this.#writesFor(state, record, size), {
      growth: sign * (size + BLOB_OVERHEAD),
      also: { blobs, makesRoom: sign < 0 },
    });
    this.#views.changed(space.did, hash, sign > 0 ? size : null);
  }

  #commit(
    space: Space,
    writes: readonly [key: string, patch: Patch][],
    { growth = 0, also }: { growth?: number; also: Partial<Changes> },
  ): Promise<void> {
    return commitOwn(this.#context, (stage) => {
      stage.grow(space, growth);
      return stage.applyOwn(space, (attempt) => {
        // An upload has been checked against the limits already.
        attempt.isExempt = true;
        for (const [key, patch] of writes) attempt.write(key, patch);
      });
    }, { spaces: [space], also });
  }
}
