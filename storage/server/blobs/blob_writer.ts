import type { DID } from "../../../protocol/identity/did.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { Space } from "../cache/space.ts";
import { commitOwn } from "../commit/own_commit.ts";
import type { Context } from "../rounds/context.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { Changes, StoredBlob } from "../store/store.ts";
import { type BlobRecord, isUnwanted, loadRecords, patchFor, recordKey } from "./blob_record.ts";
import type { BlobViews } from "./blob_views.ts";
import { chargeWrites } from "./reader_allowance.ts";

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
    return this.#addOrRemove({ ...state, record }, { blob, record, sign: 1 });
  }

  update(
    { space, hash }: BlobState,
    record: BlobRecord,
    { makesRoom = false } = {},
  ): Promise<void> {
    return this.#commit(space, [[recordKey(hash), patchFor(record)]], { also: { makesRoom } });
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

  /** Removes a blob in a task of its own, if by then nothing keeps it. If that fails, it can be collected. */
  async removeIfUnwanted(caller: { space: DID; principal: DID }, hash: string): Promise<void> {
    const upload = await this.#tasks.withSpace(caller, async (space) => {
      if (space.isPurging) return undefined;
      const state = await this.load(space, hash);
      return state.blob && isUnwanted(state.record) ? await this.remove(state) : undefined;
    }).catch(() => undefined);
    if (upload) await this.dropChunks(upload, caller.principal);
  }

  /** Removes chunks that belong to no blob. If that fails, the store removes them later by itself. */
  async dropChunks(upload: string, principal: DID): Promise<void> {
    const dropSlice = () => this.#tasks.add(({ store }) => store.dropChunks(upload), principal);
    while (await dropSlice().catch(() => false));
  }

  async #addOrRemove(
    { space, hash, record: { chargedTo: reader } }: BlobState,
    { blob, record, sign }: { blob: StoredBlob; record: BlobRecord; sign: 1 | -1 },
  ): Promise<void> {
    const { size } = blob;
    const charges = reader ? await chargeWrites(this.#context, space, { reader, size, sign }) : [];
    const blobs = [{ space: space.did, key: hash, blob: sign > 0 ? blob : undefined }];
    await this.#commit(space, [[recordKey(hash), patchFor(record)], ...charges], {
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
