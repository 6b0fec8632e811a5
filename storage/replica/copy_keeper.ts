// The seam at which a replica's documents are kept beyond its client's life.
import type { Version, Write } from "../../protocol/document/commit.ts";
import type { Stamp } from "../../protocol/document/stamp.ts";
import type { ReplicaDocument } from "./replica_document.ts";

/** What tells which copies lack a write: its stamp, or else the keeper's `revision` before it was sent. */
export type WriteOrigin = Stamp | number;

/** The server's answer to a write. Without a `version`, the copies in use get the write from the server. */
export interface Verdict {
  readonly version?: Version;
}

/** Keeps the confirmed copies of one replica, and gives them back through `Replica.restore`. */
export interface CopyKeeper {
  /** After a denial, resolves when the kept copies have been erased, or that is taking too long. */
  readonly erasing: Promise<void> | undefined;
  /** Whether the session may open now. If not, the keeper enqueues it again when it may. */
  mayOpen(): boolean;
  /** A document has come into use. */
  wanted(document: ReplicaDocument): void;
  /** The server has sent a document, or a change to it. */
  received(document: ReplicaDocument): void;
  /** A document is about to lose its confirmed copy, other than by a purge. */
  releasing(document: ReplicaDocument): void;
  /** The server has applied a write. There is no `verdict` if the replica has only heard of that. */
  applied(writes: readonly Write[], origin: WriteOrigin, verdict?: Verdict): void;
  /** The latest revision of the kept copies that it knows of. */
  readonly revision: number;
}
