import { createHash } from "node:crypto";
import { type AttachmentRule, tooLargeToAttach } from "../../../protocol/blobs/holds.ts";
import type { BlobInfo } from "../../../protocol/blobs/listing.ts";
import { AuthorizationError, overLimit, quote } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { ROOT_PIECE } from "../../../protocol/pieces/pieces.ts";
import { Counts } from "../../../protocol/util/counts.ts";
import { inChunks } from "../../../protocol/util/in_chunks.ts";
import { allows, demand } from "../access/policy.ts";
import type { Space } from "../cache/space.ts";
import type { Context } from "../rounds/context.ts";
import { writeFailure } from "../rounds/store_failure.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { StoredBlob } from "../store/store.ts";
import { withUpload } from "./blob_record.ts";
import { BLOB_OVERHEAD, type BlobState, type BlobWriter } from "./blob_writer.ts";
import { checkAllowance } from "./reader_allowance.ts";

export const CHUNK_BYTES = 2 ** 20;

export interface Caller {
  readonly space: DID;
  readonly principal: DID;
}

export interface UploadOptions {
  /** The size that the sender has announced, so that too large a blob is refused before it is sent. */
  readonly declaredSize?: number;
  /** The piece that a reader uploads for. */
  readonly piece?: string;
}

/** Asks the serving runtime, if there is one, for a piece's rule. */
export type FindRule = (caller: Caller, piece: string) => Promise<AttachmentRule | undefined>;

/** One upload that is under way. */
interface Upload extends Caller {
  /** Set if its sender may only read, and a piece lets readers attach files. */
  readonly readersRule: AttachmentRule | undefined;
  /** The bytes that have been stored so far. */
  size: number;
}

/** Takes in blobs. Access and the limits are checked again for every chunk. */
export class Uploads {
  readonly #context: Context;
  readonly #tasks: Tasks;
  readonly #writer: BlobWriter;
  readonly #findRule: FindRule;
  /** The bytes of unfinished uploads, under each of `accountsOf`. They count towards the limits. */
  readonly #arriving = new Counts<string>();

  constructor(
    context: Context,
    { tasks, writer, findRule }: { tasks: Tasks; writer: BlobWriter; findRule: FindRule },
  ) {
    this.#context = context;
    this.#tasks = tasks;
    this.#writer = writer;
    this.#findRule = findRule;
  }

  /** Stores a stream, and returns the hex SHA-256 by which it can be read. */
  async put(
    caller: Caller,
    body: AsyncIterable<Uint8Array>,
    { declaredSize = 0, piece = ROOT_PIECE }: UploadOptions = {},
  ): Promise<BlobInfo> {
    const { clock, store } = this.#context;
    const upload = await this.#begin(caller, { declaredSize, piece });
    const id = clock.token(12);
    const digest = createHash("sha256");
    let position = 0;
    let mayBeKept = false;
    try {
      for await (const bytes of inChunks(body, CHUNK_BYTES)) {
        digest.update(bytes);
        await this.#step(upload, bytes.length, () => {
          upload.size += bytes.length;
          for (const account of accountsOf(upload)) this.#arriving.add(account, bytes.length);
          return store.writeChunk({ upload: id, position: position++, bytes });
        });
      }
      const hash = digest.digest("hex");
      await this.#step(upload, 0, async (space) => {
        const state = await this.#writer.load(space, hash);
        mayBeKept = !state.blob;
        await this.#keep(upload, state, { upload: id, size: upload.size }).catch((error) => {
          mayBeKept &&= writeFailure(error)?.outcome !== "rejected";
          throw error;
        });
      });
      return { hash, size: upload.size };
    } finally {
      for (const account of accountsOf(upload)) this.#arriving.add(account, -upload.size);
      if (!mayBeKept && position > 0) await this.#writer.dropChunks(id, caller.principal);
    }
  }

  async #begin(caller: Caller, { declaredSize, piece }: Required<UploadOptions>): Promise<Upload> {
    const asWriter: Upload = { ...caller, readersRule: undefined, size: 0 };
    const isWriter = await this.#tasks.inSpace({ ...caller, needs: "READ" }, async (space) => {
      if (!allows(this.#context.settings, { ...caller, space, needs: "WRITE" })) return false;
      await this.#check(space, asWriter, declaredSize);
      return true;
    });
    if (isWriter) return asWriter;
    const rule = await this.#findRule(caller, piece);
    const upload = rule?.needs === "READ" ? { ...asWriter, readersRule: rule } : asWriter;
    await this.#step(upload, declaredSize, () => Promise.resolve()).catch((error) => {
      if (!(error instanceof AuthorizationError && error.code === "level")) throw error;
      const message = `${error.message}: it has no served piece ${quote(piece)} ` +
        "that takes attachments from readers";
      throw new AuthorizationError(message, { code: "level", space: error.space });
    });
    return upload;
  }

  #step(upload: Upload, more: number, job: (space: Space) => Promise<void>): Promise<void> {
    return this.#tasks.inSpace({ ...upload, needs: "READ" }, async (space) => {
      await this.#check(space, upload, more);
      await job(space);
    });
  }

  /** Throws unless the upload may take `more` bytes. */
  async #check(space: Space, upload: Upload, more: number): Promise<void> {
    const { quota, settings, settings: { limits: { blobBytes } } } = this.#context;
    const { principal, readersRule, size } = upload;
    if (!readersRule) demand(settings, { space, principal, needs: "WRITE" });
    if (size + more > blobBytes) throw overLimit("The blob", "blobBytes", blobBytes);
    const [fromAll, fromReader] = accountsOf(upload)
      .map((account) => this.#arriving.get(account) + more);
    if (readersRule) {
      const { maxBytes = Infinity } = readersRule;
      if (size + more > maxBytes) throw tooLargeToAttach(maxBytes);
      const arriving = { fromAll, fromReader };
      await checkAllowance(this.#context, space, { reader: principal, arriving });
    }
    await quota.load(space, fromAll + BLOB_OVERHEAD);
    quota.check(space, { bytes: space.bytes + fromAll + BLOB_OVERHEAD });
  }

  #keep({ principal, readersRule }: Upload, state: BlobState, blob: StoredBlob): Promise<void> {
    const upload = { principal, asReader: !!readersRule, at: this.#context.clock.now() };
    if (state.blob) return this.#writer.update(state, withUpload(state.record, upload));
    const record = { ...state.record, uploads: {}, firstUploader: principal };
    return this.#writer.add(state, blob, withUpload(record, upload));
  }
}

/** An upload counts for its space, and a reader's also for that reader. */
function accountsOf({ space, principal, readersRule }: Upload): string[] {
  return readersRule ? [space, `${space} ${principal}`] : [space];
}
