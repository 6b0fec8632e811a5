// What an OWNER is told of a space's blobs.
import type { DID } from "../identity/did.ts";

/** A stored blob. */
export interface BlobInfo {
  /** The hex SHA-256 of its content, which is its address in its space. */
  readonly hash: string;
  /** In bytes. */
  readonly size: number;
}

/** A blob in an OWNER's listing. */
export interface ListedBlob extends BlobInfo {
  /** Who uploaded it first. Absent if the store did not record that. */
  readonly uploader?: DID;
  /** When it was last uploaded, in milliseconds since 1970. Absent if the store did not record that. */
  readonly uploadedAt?: number;
  /** Whether a piece holds it. */
  readonly held: boolean;
}

/** Which unused blobs to delete. */
export interface CollectOptions {
  /**
   * Also deletes what writers have uploaded and not handed to a piece. Set it only if the app keeps
   * each blob's hash in the blob's own space.
   */
  readonly all?: boolean;
  /** Deletes nothing, and tells what would be deleted. */
  readonly dryRun?: boolean;
  /** Leaves blobs that were uploaded within so many milliseconds. Default one day. */
  readonly grace?: number;
}

/** The blobs that no piece holds, and that no document of their space names. */
export interface CollectedBlobs {
  /** Those that were deleted, or in a dry run would be. */
  readonly collected: readonly BlobInfo[];
  /** Those that only `all` deletes, since their hashes may be kept outside the space. */
  readonly spared: readonly BlobInfo[];
}
