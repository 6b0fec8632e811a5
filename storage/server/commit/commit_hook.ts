// The seam at which a feature takes part in commits. The commit path calls hooks, and names none.
import type { Commit } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import type { Draft } from "../../../protocol/json/draft.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Operation, Patch } from "../../../protocol/json/patch.ts";
import type { CommitMessage } from "../../../protocol/wire/client_messages.ts";
import type { Affected } from "../access/levels.ts";
import type { Space } from "../cache/space.ts";
import type { Session } from "../sessions/session.ts";
import type { Watermark } from "../sessions/watermark.ts";
import type { AccessEntry, Changes } from "../store/store.ts";
import type { Edit } from "./commit_rules.ts";
import type { Effects, Verdict } from "./publish.ts";
import type { StagedDocument } from "./staged_document.ts";
import type { QueuedCommit } from "./turns.ts";

/** A feature's part in commits, in the order in which they are called. Each part is optional. */
export interface CommitHook {
  /** Takes a commit as it arrives, by returning `true`. The hook must later queue it or see it answered. */
  intercept?(entry: QueuedCommit): boolean;
  /** Names the documents that `check` or `derive` will look at, so that they are loaded by then. */
  needs?(commit: Commit, session: Session, load: Loader): void;
  /** Decides a commit in its own way, or returns `undefined` to leave it to the usual one. */
  decide?(entry: QueuedCommit, batch: Decisions): Verdict | undefined;
  /** The commit to apply in this one's place, which must write the same documents. It may throw to refuse it. */
  rewrite?(commit: CommitMessage, session: Session, attempt: Attempt): CommitMessage;
  /** Throws to refuse a commit. It runs before the commit's own writes, and may add to them. */
  check?(commit: Commit, session: Session, attempt: Attempt): void;
  /** Throws to refuse a commit. It runs once the commit's writes are in `attempt.edits`, and may add to them. */
  review?(commit: Commit, session: Session, attempt: Attempt): void;
  /** What the store must write besides the documents, in the same transaction. */
  derive?(changes: StagedChanges): Partial<Changes> | undefined;
  /** What `derive` added is durable. */
  written?(changes: Changes): void;
  /** A commit has left the queue. It has no verdict if its session had ended. */
  finished?(entry: QueuedCommit, verdict: Verdict | undefined): void;
}

/** Asks for a document of the commit's space, by its key in the store. */
export interface Loader {
  /** Its version and size. */
  head(key: string): void;
  /** With `space`, the document is that one's, which must be of the same tree. */
  content(key: string, space?: Space): void;
  /** The head of `condition`, and if that exists the content of `key`, whose head is asked for too. */
  contentIfExists(key: string, condition: string): void;
  /** Says that the commit may have to look at so many spaces, so that fewer commits share its batch. */
  visits(spaces: number): void;
  /** Says that the commit may take far longer than its size suggests, so that it gets a batch of its own. */
  aloneInBatch(): void;
}

/** A change to a space's access list. */
export interface ListChange {
  readonly listPatch: readonly Operation[];
  readonly log: readonly AccessEntry[];
  /** The earliest end of a grant that it sets. */
  readonly due: number;
}

/** One commit as it is being tried on the stage. If anything throws, all of it is taken back. */
export interface Attempt {
  /** Its access list, and those of its tree, are as the commits before this one leave them. */
  readonly space: Space;
  /** What the space holds, as the commits before this one leave it. */
  readonly spaceBytes: number;
  /** The patches that have been tried so far. */
  readonly edits: readonly Edit[];
  /** Set it to let the commit pass the limits on size. */
  isExempt: boolean;
  /** A loaded document as the commits before this one leave it. */
  document(key: string): StagedDocument;
  write(key: string, patch: Patch): void;
  /** Writes a record about the commit. It takes room, but no limit refuses the commit for it, so the hook must bound it. */
  note(key: string, patch: Patch): void;
  changeList(change: ListChange): void;
}

/** A document that a batch of commits changes. */
export interface ChangedDocument {
  readonly space: Space;
  readonly key: string;
  readonly staged: StagedDocument;
  /** Its content, which the cache may let go of. */
  readonly draft: Draft;
}

/** What a batch of commits changes. */
export interface StagedChanges {
  /** None is in a space that the batch deletes. */
  readonly documents: readonly ChangedDocument[];
  readonly access: readonly AccessEntry[];
  /** Whose levels may have changed, for each commit that changed a list. */
  readonly affected: readonly Affected[];
  /** The spaces that it deletes, each with its list. */
  readonly erased: readonly Pick<ChangedDocument, "space" | "staged">[];
  readonly deletions: NonNullable<Changes["deletions"]>;
}

/** Says whether a view has the version that a commit read, given what is staged so far. */
export type ViewCheck = (
  session: Session,
  read: { readonly name: DocumentName; readonly version: string | null },
  staged: () => StagedChanges,
) => boolean;

/** The steps of deciding a commit, for a hook that puts them together in its own way. */
export interface Decisions {
  /** Whether a session is open, and no commit of this batch has shut it out. */
  isOpen(session: Session): boolean;
  watermarkOf(session: Session): Watermark;
  /** The verdict on a replay, or on a commit that is out of order or too late. */
  withoutApplying(session: Session, commit: CommitMessage): Verdict | undefined;
  /** Stages a commit, or changes nothing and returns why not. */
  apply(session: Session, commit: CommitMessage): Effects | ErrorData;
  /** Records a commit's outcome in its session's watermark. */
  conclude(
    session: Session,
    commit: CommitMessage,
    outcome: Effects | ErrorData | undefined,
    result?: Json,
  ): Verdict;
}
