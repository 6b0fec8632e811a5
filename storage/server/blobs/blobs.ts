import { createHash } from "node:crypto";
import { Counts } from "../../../protocol/util/counts.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { overLimit, type StoreError } from "../../../protocol/errors/errors.ts";
import { inChunks } from "../../../protocol/util/in_chunks.ts";
import type { Context } from "../rounds/context.ts";
import type { Space } from "../cache/space.ts";
import { interrupt, writeFailure } from "../rounds/store_failure.ts";
import type { StoredBlob } from "../store/store.ts";
import type { Tasks } from "../rounds/tasks.ts";

const CHUNK_BYTES = 2 ** 20;
/** A blob of up to this size is read in the step that finds it, which saves it a wait for a round. */
const SMALL_BYTES = 64 * 2 ** 10;
/** What a blob takes from its space's `spaceBytes` besides its content. */
export const BLOB_OVERHEAD = 256;

export interface Caller {
  readonly space: DID;
  readonly principal: DID;
}

/** Content-addressed files, each in one space. Access is checked again for every chunk. */
export class Blobs {
  readonly #tasks: Tasks;
  readonly #context: Context;
  /** The bytes of unfinished uploads, by space. They count towards `spaceBytes`. */
  readonly #arriving = new Counts<DID>();

  constructor(tasks: Tasks, context: Context) {
    this.#tasks = tasks;
    this.#context = context;
  }

  /** Stores a stream, and returns the hex SHA-256 by which it can be read. */
  async put(
    caller: Caller,
    body: AsyncIterable<Uint8Array>,
    declaredSize = 0,
  ): Promise<{ hash: string; size: number }> {
    const { clock, quota, settings: { limits } } = this.#context;
    const upload = clock.token(12);
    const digest = createHash("sha256");
    let [size, position] = [0, 0];
    const asWriter = <T>(bytes: number, job: (space: Space) => Promise<T>) =>
      this.#tasks.inSpace({ ...caller, needs: "WRITE" }, async (space) => {
        if (bytes > limits.blobBytes) throw overLimit("The blob", "blobBytes", limits.blobBytes);
        const arriving = this.#arriving.get(space.did) - size + bytes + BLOB_OVERHEAD;
        await quota.load(space, arriving);
        quota.check(space, { bytes: space.bytes + arriving });
        return await job(space);
      });
    const { store } = this.#context;
    let mayBeKept = false;
    try {
      await asWriter(declaredSize, () => Promise.resolve());
      for await (const bytes of inChunks(body, CHUNK_BYTES)) {
        digest.update(bytes);
        await asWriter(size + bytes.length, () => {
          size += bytes.length;
          this.#arriving.add(caller.space, bytes.length);
          return store.writeChunk({ upload, position: position++, bytes });
        });
      }
      const hash = digest.digest("hex");
      await asWriter(size, async (space) => {
        if (await store.readBlob({ space: space.did, key: hash })) return;
        mayBeKept = true;
        await this.#change(space, hash, { blob: { upload, size }, growth: size + BLOB_OVERHEAD })
          .catch((error) => {
            mayBeKept = writeFailure(error)?.outcome !== "rejected";
            throw error;
          });
      });
      return { hash, size };
    } finally {
      this.#arriving.add(caller.space, -size);
      if (!mayBeKept && position > 0) await this.#dropChunks(upload, caller.principal);
    }
  }

  /** A blob's size and content, or `undefined` if the space has none with that hash. */
  async get(
    caller: Caller,
    hash: string,
  ): Promise<{ size: number; content: Uint8Array | AsyncIterable<Uint8Array> } | undefined> {
    const { store } = this.#context;
    const asReader = <T>(job: () => Promise<T>) =>
      this.#tasks.inSpace({ ...caller, needs: "READ" }, job);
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

  async delete(caller: Caller, hash: string): Promise<void> {
    const removed = await this.#tasks.inSpace(
      { ...caller, needs: "WRITE" },
      async (space, { store }) => {
        const blob = await store.readBlob({ space: space.did, key: hash });
        if (blob) await this.#change(space, hash, { growth: -blob.size - BLOB_OVERHEAD });
        return blob;
      },
    );
    if (removed) await this.#dropChunks(removed.upload, caller.principal);
  }

  /** Removes chunks that belong to no blob. If that fails, the store removes them later by itself. */
  async #dropChunks(upload: string, principal: DID): Promise<void> {
    const dropSlice = () => this.#tasks.add(({ store }) => store.dropChunks(upload), principal);
    while (await dropSlice().catch(() => false));
  }

  async #change(
    space: Space,
    key: string,
    { blob, growth }: { blob?: StoredBlob; growth: number },
  ): Promise<void> {
    const bytes = space.bytes + growth;
    try {
      const [spaces, blobs] = [[{ space: space.did, bytes }], [{ space: space.did, key, blob }]];
      await this.#context.store.write({
        documents: [],
        watermarks: [],
        spaces,
        blobs,
        makesRoom: !blob,
      });
      space.bytes = bytes;
    } catch (error) {
      if ((error as StoreError).retriable) interrupt(this.#context, space);
      throw error;
    }
  }
}
