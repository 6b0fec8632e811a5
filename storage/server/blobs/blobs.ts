import type { BlobInfo } from "../../../protocol/blobs/listing.ts";
import { AuthorizationError } from "../../../protocol/errors/errors.ts";
import { allows, demand } from "../access/policy.ts";
import type { CallRow } from "../calls/call_row.ts";
import type { CommitHook } from "../commit/commit_hook.ts";
import type { Context } from "../rounds/context.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { StoredBlob } from "../store/store.ts";
import { blobCalls } from "./blob_calls.ts";
import { hasLaterUploaders, isUnwanted, withoutUploads, withRefund } from "./blob_record.ts";
import { BlobViews } from "./blob_views.ts";
import { type BlobState, BlobWriter } from "./blob_writer.ts";
import { Collector } from "./collector.ts";
import { holdCommits } from "./hold_commits.ts";
import { Releases } from "./releases.ts";
import { type Caller, CHUNK_BYTES, type FindRule, type UploadOptions, Uploads } from "./uploads.ts";

/** A blob of up to this size is read in the step that finds it, which saves it a wait for a round. */
const SMALL_BYTES = 64 * 2 ** 10;

/** Content-addressed files, each in one space. Access is checked again for every chunk. */
export class Blobs {
  readonly views: BlobViews;
  readonly hooks: readonly CommitHook[];
  readonly calls: readonly CallRow[];
  readonly #tasks: Tasks;
  readonly #context: Context;
  readonly #writer: BlobWriter;
  readonly #uploads: Uploads;
  readonly #releases: Releases;

  constructor(tasks: Tasks, context: Context, findRule: FindRule) {
    this.#tasks = tasks;
    this.#context = context;
    this.views = new BlobViews(tasks);
    const writer = this.#writer = new BlobWriter(context, tasks, this.views);
    this.#uploads = new Uploads(context, { tasks, writer, findRule });
    const collector = new Collector(writer);
    this.#releases = new Releases(collector, tasks, context.clock);
    this.hooks = [holdCommits(this.#releases), collector.hook];
    this.calls = blobCalls(collector);
  }

  put(caller: Caller, body: AsyncIterable<Uint8Array>, options?: UploadOptions): Promise<BlobInfo> {
    return this.#uploads.put(caller, body, options);
  }

  /** A blob's size and content, or `undefined` if the space has none with that hash. */
  async get(
    caller: Caller,
    hash: string,
  ): Promise<{ size: number; content: Uint8Array | AsyncIterable<Uint8Array> } | undefined> {
    const { store } = this.#context;
    const asReader = <T>(job: () => Promise<T>) =>
      this.#tasks.inSpace({ ...caller, needs: "READ" }, job);
    const deciding = this.#releases.decided(caller.space, hash);
    if (deciding) await asReader(() => Promise.resolve()).then(() => deciding);
    const [blob, whole] = await asReader(async () => {
      const blob = await store.readBlob({ space: caller.space, key: hash });
      const isSmall = blob && blob.size > 0 && blob.size <= SMALL_BYTES;
      return [
        blob,
        isSmall && await store.readChunk({ upload: blob.upload, position: 0 }),
      ] as const;
    });
    async function* chunks({ upload, size }: StoredBlob): AsyncIterable<Uint8Array> {
      for (let position = 0; position * CHUNK_BYTES < size; position++) {
        const bytes = await asReader(() => store.readChunk({ upload, position }));
        if (!bytes) throw new Error("The blob was deleted while it was being read");
        yield bytes;
      }
    }
    return blob && { size: blob.size, content: whole || chunks(blob) };
  }

  /**
   * Takes back the caller's own uploads, and the blob goes unless another uploader has it. An OWNER who
   * has none deletes it for everyone. While a piece holds it, only an OWNER's `force` deletes it.
   */
  async delete(caller: Caller, hash: string, { force = false } = {}): Promise<void> {
    const needs = force ? "OWNER" : "READ";
    const upload = await this.#tasks.inSpace({ ...caller, needs }, async (space) => {
      const state = await this.#writer.load(space, hash);
      if (!state.blob) return undefined;
      this.#checkDelete(caller, state, force);
      const left = withoutUploads(state.record, caller.principal);
      const isForAll = force || left === state.record || isUnwanted(left);
      if (isForAll) return await this.#writer.remove(state);
      await this.#writer.update(state, withRefund(left), { makesRoom: true });
    });
    if (upload) await this.#writer.dropChunks(upload, caller.principal);
  }

  #checkDelete({ principal }: Caller, { space, hash, record }: BlobState, force: boolean): void {
    const { settings } = this.#context;
    const refusal = (code: string, why: string) =>
      new AuthorizationError(`The blob ${hash} ${why}`, { code, space: space.did });
    if (record.pieces && !force) {
      throw refusal("held", "is held by a piece: call a handler that releases it");
    }
    const own = record.uploads?.[principal];
    if (own?.asReader) return;
    demand(settings, { space, principal, needs: "WRITE" });
    if (!own && !allows(settings, { space, principal, needs: "OWNER" })) {
      throw refusal("uploader", "can be deleted only by its uploader or an OWNER");
    }
    if (!own && !force && hasLaterUploaders(record)) {
      throw refusal("uploader", "has many uploaders: pass force to delete it for them all");
    }
  }
}
