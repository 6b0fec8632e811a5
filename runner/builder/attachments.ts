import { blobViewName, type Hold, holdName, tooLargeToAttach } from "../../protocol/blobs/holds.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import { quote, ValidationError } from "../../protocol/errors/errors.ts";
import { parseHash } from "../../protocol/input/blob_hash.ts";
import { checkCount, checkOptions } from "../../protocol/input/options.ts";
import { currentFrame, handlerFrame } from "../cells/frame.ts";
import type { HandlerRun } from "../transaction/handler_run.ts";
import { misuse } from "../transaction/pattern_errors.ts";

/** Who may attach files to a piece, and how large. */
export interface AttachmentsOptions {
  /**
   * Default `"WRITE"`. With `"READ"`, a server that runs the patterns lets readers upload for this
   * piece.
   */
  readonly needs?: "READ" | "WRITE";
  /** The largest file, in bytes. By default only the server's limits apply. */
  readonly maxBytes?: number;
}

/** The blobs that a piece holds. Each change commits with its handler's other writes. */
export interface Attachments {
  /**
   * In a handler, holds a blob of the piece's space once more, and returns its size. It throws if there
   * is no such blob. The piece takes over the sender's own upload of it.
   */
  hold(hash: string): number;
  /**
   * In a handler, ends one hold, if the piece has any. The blob is deleted with its last hold, unless an
   * uploader still has it or a document of the space names its hash.
   */
  release(hash: string): void;
}

/** Lets a piece's handlers hold files. Call it once, in the body of a pattern. */
export function attachments(options: AttachmentsOptions = {}): Attachments {
  checkOptions(options, ["needs", "maxBytes"], "attachments");
  const { needs = "WRITE", maxBytes } = options;
  if (needs !== "READ" && needs !== "WRITE") {
    const message = `The needs of attachments must be "READ" or "WRITE": got ${quote(needs)}`;
    throw new ValidationError(message, { code: "option" });
  }
  if (maxBytes !== undefined) checkCount(maxBytes, "maxBytes", Number.MAX_SAFE_INTEGER);
  const frame = currentFrame();
  const { space, piece } = frame?.kind === "body" ? frame.origin : {};
  if (!space || !piece || piece.attachments) {
    throw misuse("attachments() belongs in the body of a pattern, once");
  }
  piece.attachments = { needs, ...maxBytes && { maxBytes } };

  /** A document's value, on which the commit then depends. */
  const read = <T>(run: HandlerRun, name: DocumentName): T | undefined => {
    const view = run.view(space, name);
    run.depend(space, name);
    if (!view) run.cannotWrite(space);
    return view?.peek([]) as T | undefined;
  };
  const changeCount = (run: HandlerRun, hash: string, by: 1 | -1): void => {
    const name = holdName(piece.id, hash);
    const count = (read<Hold>(run, name)?.count ?? 0) + by;
    if (count >= 0) run.write(space, name, [count > 0 ? ["set", [], { count }] : ["delete", []]]);
  };
  return {
    hold(given) {
      const { run } = handlerFrame("hold()");
      const hash = parseHash(given);
      // A run that decides needs the server's word. One that is only shown can go by an unsent upload.
      const unsent = run.pendingBlobSize(space, hash);
      const isAssumed = unsent !== undefined && run.isOnlyShown;
      run.expect({ space, name: holdName(piece.id, hash) });
      const size = isAssumed ? unsent : read<number | null>(run, blobViewName(hash));
      if (unsent !== undefined && run.waits.length > 0) run.waitsForWrites = true;
      // If the size is still loading, this error is dropped, and the handler runs again.
      if (typeof size !== "number") {
        throw new ValidationError(`Space ${space} has no blob ${hash}`, { code: "absent", space });
      }
      if (maxBytes && size > maxBytes) throw tooLargeToAttach(maxBytes);
      if (!isAssumed) changeCount(run, hash, 1);
      return size;
    },
    release: (hash) => changeCount(handlerFrame("release()").run, parseHash(hash), -1),
  };
}
