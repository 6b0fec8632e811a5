// A request changes the server without a commit. Each kind is safe to repeat, so it needs no stamp.
import type { DID } from "../identity/did.ts";
import type { CreateMessage } from "../wire/client_messages.ts";

/** A file for `putBlob`, without its bytes. */
export interface UploadRequest {
  readonly kind: "putBlob";
  readonly space: DID;
  readonly piece?: string;
  /** Absent while the host is reading the file. */
  readonly hash?: string;
  readonly size?: number;
  /** The `type` of a `Blob`, and the `name` of a `File`. */
  readonly type: string;
  readonly name?: string;
}

/** A request as a device keeps it. */
export type KeptRequest =
  | { readonly kind: "createSpace"; readonly space: DID; readonly message: CreateMessage }
  | { readonly kind: "acceptInvite"; readonly space: DID; readonly secret: string }
  | UploadRequest;

/** A file that the host has read. */
export interface FileContent {
  readonly hash: string;
  readonly bytes: Uint8Array<ArrayBuffer>;
}

/** Has the host upload a file: one that it holds for its own request of that number, or these bytes. */
export type Upload = (
  request: UploadRequest,
  content: number | Uint8Array<ArrayBuffer>,
) => Promise<unknown>;
