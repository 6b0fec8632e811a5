import { isViewName } from "../../../protocol/document/document_name.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import { type ErrorData, toErrorData } from "../../../protocol/errors/error_data.ts";
import { ConflictError } from "../../../protocol/errors/errors.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { CommitMessage } from "../../../protocol/wire/client_messages.ts";
import { storedBytes } from "../cache/json_size.ts";
import type { Document, Space } from "../cache/space.ts";
import type { Context } from "../rounds/context.ts";
import type { Session } from "../sessions/session.ts";
import type { Watermark } from "../sessions/watermark.ts";
import type { Authorship } from "../store/change_log.ts";
import type { Changes, Deleter, DocumentChange, Due } from "../store/store.ts";
import { authorOf } from "../access/author.ts";
import type { Attempt, ChangedDocument, StagedChanges } from "./commit_hook.ts";
import {
  checkDistinct,
  checkRequired,
  checkRights,
  checkSizes,
  checkWrite,
} from "./commit_rules.ts";
import type { Effects } from "./publish.ts";
import { StagedAccess } from "./staged_access.ts";
import { StagedCommit } from "./staged_commit.ts";
import { StagedDocument } from "./staged_document.ts";
import { StagedSpace } from "./staged_space.ts";
import { memoryError } from "../cache/memory.ts";

/** Whose commit it is. A commit that the server makes itself breaks any session's run. */
type Author = Authorship & { readonly actor: string; readonly n: number };
const SERVER: Author = { actor: "", n: 0 };

export const CONFLICT: ErrorData = toErrorData(
  new ConflictError("A document changed after the transaction had read it"),
);

/** The data that a batch of commits would leave. Each commit is checked against what those before it did. */
export class Stage {
  readonly access: StagedAccess;
  readonly #documents = new Map<Document, StagedDocument>();
  readonly #spaces = new Map<Space, StagedSpace>();
  readonly #erased: StagedChanges["erased"][number][] = [];
  readonly #context: Context;
  /** Whether each commit so far has shrunk its space or taken access away. Unset before the first. */
  #makesRoom: boolean | undefined;
  #changes: Changes | undefined;
  /** Counts commits, and the lists that deletions change. */
  #order = 0;

  constructor(context: Context) {
    this.#context = context;
    this.access = new StagedAccess(context);
  }

  /** What the commits so far have changed. Call it before `finish`. */
  readonly summary = (): StagedChanges => {
    const documents: ChangedDocument[] = [];
    for (const staged of this.#documents.values()) {
      const { container: space, key } = staged.document;
      if (staged.isChanged && !(this.#erased.length > 0 && this.#spaces.get(space)!.erased)) {
        documents.push({ space, key, staged, draft: staged.draft });
      }
    }
    const { log, affected } = this.access;
    const deletions = [...this.access.deletions].map(([space, it]) => ({ space, by: null, ...it }));
    return { documents, access: log, affected, erased: [...this.#erased], deletions };
  };

  /** Applies the commit of an open session, or changes nothing and returns why not. */
  apply(session: Session, commit: CommitMessage, watermark: Watermark): Effects | ErrorData {
    const attempt = this.#attemptIn(session.openIn!);
    try {
      checkRights(commit, session, attempt.space, this.#context.settings);
      const { by, via } = authorOf(commit, session);
      if (commit.erase) return this.erase(attempt.space, { by, via });
      const stale = this.#firstStaleRead(attempt, session, commit, watermark);
      if (stale >= 0) {
        return commit.namesStaleRead ? { ...CONFLICT, path: ["reads", stale] } : CONFLICT;
      }
      for (const hook of this.#context.commitHooks.rewrite) {
        commit = hook.rewrite(commit, session, attempt);
      }
      for (const hook of this.#context.commitHooks.check) hook.check(commit, session, attempt);
      const { writes, creates } = commit;
      const mustBeNew = creates && new Set(creates);
      checkDistinct(writes);
      for (const write of writes) {
        const staged = attempt.document(instanceKey(write[0], session.actor));
        checkWrite(write, staged, session, mustBeNew);
        if (commit.requires && write === writes[0]) checkRequired(commit.requires, staged);
        attempt.edit(staged, write[1]);
      }
      for (const hook of this.#context.commitHooks.review) hook.review(commit, session, attempt);
      return this.#keep(attempt, { actor: session.actor.key, n: commit.n, by, via });
    } catch (error) {
      attempt.undo();
      return toErrorData(error);
    }
  }

  /** Applies a commit that the server itself has decided on. If this throws, drop the stage. */
  applyOwn(space: Space, edit: (attempt: Attempt) => void): Effects {
    const attempt = this.#attemptIn(space);
    edit(attempt);
    return this.#keep(attempt, { ...SERVER, by: attempt.listChange?.log[0]?.by ?? undefined });
  }

  /** Deletes a space and its descendants, or goes on with that. See `StagedAccess.erase`. */
  erase(top: Space, deleter: Deleter): Effects {
    const { token } = this.#context.clock;
    /** Returns what the list then takes. */
    const patchList = (space: Space, listPatch: Patch | undefined): number => {
      const staged = this.#staged(space.listDocument);
      [staged.author, staged.order] = [deleter, ++this.#order];
      if (listPatch) {
        staged.attempt(listPatch);
        staged.keep(listPatch, { ...SERVER, version: space.nextVersion(token) });
      }
      return storedBytes(staged.document.key, staged.size);
    };
    const access = this.access.erase(top, deleter, {
      erase: (space, listPatch) => {
        if (!this.#stateOf(space).erased) {
          this.#erased.push({ space, staged: this.#staged(space.listDocument) });
        }
        this.#stateOf(space).erase(patchList(space, listPatch));
      },
      shorten: (space, listPatch) => {
        const before = patchList(space, undefined);
        this.#stateOf(space).bytes += patchList(space, listPatch) - before;
      },
    });
    this.#makesRoom ??= true;
    return { version: top.nextVersion(token), changes: [], access };
  }

  /** Counts bytes that a space stores outside its documents. */
  grow(space: Space, bytes: number): void {
    this.#stateOf(space).bytes += bytes;
  }

  /** Says when a space's next grant ends, in place of an earlier time. */
  setDue(space: Space, due: number): void {
    this.#stateOf(space).due = due;
  }

  /** What the store must hold before anyone is told. */
  changes(summary: StagedChanges, watermarks: Changes["watermarks"] = []): Changes {
    const documents: DocumentChange[] = [];
    const spaces: Changes["spaces"][number][] = [];
    const dues: Due<number | null>[] = [];
    for (const { change } of this.#documents.values()) if (change) documents.push(change);
    this.#spaces.forEach((state, was) => {
      const { did: space } = was;
      const { bytes, due = was.due } = state;
      if (bytes !== was.bytes) spaces.push({ space, bytes });
      if (due !== was.due) dues.push({ space, due: due === Infinity ? null : due });
    });
    const changes = {
      documents,
      watermarks,
      spaces,
      dues,
      access: summary.access,
      erased: summary.erased.map(({ space }) => space.did),
      deletions: summary.deletions,
      makesRoom: this.#makesRoom,
    };
    for (const hook of this.#context.commitHooks.derive) {
      const derived = hook.derive(summary);
      const more = derived?.watermarks;
      Object.assign(changes, derived, more && { watermarks: [...changes.watermarks, ...more] });
    }
    return this.#changes = changes;
  }

  /** Brings the cache in line with the store, once the write has succeeded or failed. */
  finish(durable: boolean): void {
    for (const staged of this.#documents.values()) {
      staged.finish(durable);
      this.#context.cache.touch(staged.document);
    }
    // Also after a failure, since a write that is in doubt may have set an end.
    for (const { due } of this.#spaces.values()) this.#context.expectExpiry(due ?? Infinity);
    for (const [space, { personal, erased }] of this.#spaces) {
      if (durable && !erased) this.#context.quota.written(space, personal);
      else this.#context.quota.forget(space);
    }
    if (!durable) return this.access.undo();
    for (const state of this.#spaces.values()) state.keep();
    for (const hook of this.#context.commitHooks.written) hook.written(this.#changes!);
  }

  #attemptIn(space: Space): StagedCommit {
    const maxHeap = this.#context.settings.heapShare;
    const { bytes: spaceBytes } = this.#spaces.get(space) ?? space;
    return new StagedCommit(space, { stagedOf: this.#staged, maxHeap, spaceBytes });
  }

  #stateOf(space: Space): StagedSpace {
    let state = this.#spaces.get(space);
    if (!state) this.#spaces.set(space, state = new StagedSpace(space));
    return state;
  }

  readonly #staged = (document: Document): StagedDocument => {
    let staged = this.#documents.get(document);
    if (!staged) this.#documents.set(document, staged = new StagedDocument(document));
    return staged;
  };

  /** The index of the first read that no longer holds, or -1. */
  #firstStaleRead(
    attempt: Attempt,
    session: Session,
    { reads }: CommitMessage,
    { lastFailed }: Watermark,
  ): number {
    if (!reads) return -1;
    return reads.findIndex((read) => {
      const [name, version, after = Infinity] = read;
      if (isViewName(name)) {
        return !this.#context.views.holds(session, { name, version }, this.summary);
      }
      return after <= lastFailed ||
        !attempt.document(instanceKey(name, session.actor)).matches(read, session.actor.key);
    });
  }

  /** Keeps a commit's edits, unless they pass a limit. */
  #keep({ space, edits, notes, isExempt, listChange }: StagedCommit, author: Author): Effects {
    const { settings, clock, quota, personalAllowance } = this.#context;
    for (const [{ triedHeap, heap }] of edits) {
      if (triedHeap <= Math.max(heap!, settings.heapShare) || isExempt) continue;
      throw memoryError("The document", settings.heapShare);
    }
    const state = this.#stateOf(space);
    const { growth, personal } = checkSizes(edits, isExempt, settings.limits);
    if (personal && !isExempt) personalAllowance.check(space, personal, state.personal);
    if (growth > 0 && !isExempt) {
      quota.check(space, { bytes: state.bytes + growth, personal, earlier: state.personal });
    }
    const access = listChange && this.access.change(space, listChange, isExempt);
    if (listChange) state.expectEnd(listChange.due);
    state.grow(growth, personal);
    if (notes.length > 0) {
      const noted = checkSizes(notes, true, settings.limits);
      state.grow(noted.growth, noted.personal);
    }
    if (edits.length > 0) {
      this.#makesRoom = (this.#makesRoom ?? true) && (growth < 0 || isExempt && !!listChange);
    }
    const version = space.nextVersion(clock.token);
    const by = { actor: author.actor, n: author.n, version };
    const order = ++this.#order;
    const changes = (notes.length > 0 ? [...edits, ...notes] : edits).map(([staged, patch]) => {
      const base = staged.version;
      staged.keep(patch, by);
      staged.author = author;
      staged.order = order;
      return { document: staged.document, base, version: staged.version, patch };
    });
    return { version, changes, access };
  }
}
