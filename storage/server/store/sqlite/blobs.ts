import type { DatabaseSync, StatementSync } from "node:sqlite";
import { SLICE } from "../slice.ts";
import { prepareAll } from "./statements.ts";
import type { Address, BlobChange, Chunk, Listing, StoredBlob } from "../store.ts";

const STATEMENTS = {
  blob: "SELECT upload, size FROM blobs WHERE space = ? AND hash = ?",
  hashes: "SELECT hash FROM blobs WHERE space = ? AND hash > ? ORDER BY hash LIMIT +?",
  putBlob: "INSERT INTO blobs VALUES (?, ?, ?, ?)",
  dropBlob: "DELETE FROM blobs WHERE space = ? AND hash = ?",
  chunk: "SELECT bytes FROM chunks WHERE upload = ? AND position = ?",
  putChunk: "INSERT INTO chunks VALUES (?, ?, ?)",
  dropChunks: `DELETE FROM chunks WHERE rowid IN
    (SELECT rowid FROM chunks WHERE upload = ? LIMIT ${SLICE.chunks})`,
  dropOrphans: "DELETE FROM chunks WHERE upload NOT IN (SELECT upload FROM blobs)",
};

/** The blobs of a SQLite store. Each is a series of chunks, so that none is ever in memory whole. */
export class SqliteBlobs {
  readonly #sql: Record<keyof typeof STATEMENTS, StatementSync>;

  constructor(db: DatabaseSync) {
    this.#sql = prepareAll(db, STATEMENTS);
    // Uploads and deletions that a crash cut short.
    this.#sql.dropOrphans.run();
  }

  find({ space, key }: Address): StoredBlob | undefined {
    return this.#sql.blob.get(space, key) as StoredBlob | undefined;
  }

  hashes({ space, after = "", limit }: Listing): string[] {
    return this.#sql.hashes.all(space, after, limit).map(({ hash }) => hash as string);
  }

  change({ space, key, blob }: BlobChange): void {
    this.#sql.dropBlob.run(space, key);
    if (blob) this.#sql.putBlob.run(space, key, blob.upload, blob.size);
  }

  chunk({ upload, position }: Omit<Chunk, "bytes">): Uint8Array | undefined {
    return this.#sql.chunk.get(upload, position)?.bytes as Uint8Array | undefined;
  }

  putChunk({ upload, position, bytes }: Chunk): void {
    this.#sql.putChunk.run(upload, position, bytes);
  }

  dropChunks(upload: string): boolean {
    return this.#sql.dropChunks.run(upload).changes === SLICE.chunks;
  }
}
