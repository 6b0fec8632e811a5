import type { AccessList, Grantee } from "../../../protocol/access/access_list.ts";
import type { CommitMessage } from "../../../protocol/wire/client_messages.ts";
import type { Read, Version } from "../../../protocol/document/commit.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { type DocumentName, isViewName } from "../../../protocol/document/document_name.ts";
import { type ErrorData, toErrorData } from "../../../protocol/errors/error_data.ts";
import { ConflictError } from "../../../protocol/errors/errors.ts";
import type { Operation, Patch } from "../../../protocol/json/patch.ts";
import { itemOf } from "../../../protocol/query/items.ts";
import { shutOut } from "../sessions/admission.ts";
import { checkDistinct, checkRights, checkSizes, checkWrite, type Edit } from "./commit_rules.ts";
import type { Context } from "../rounds/context.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import { storedBytes } from "../cache/json_size.ts";
import type { Mark } from "../sessions/watermark.ts";
import type { ListState } from "../access/policy.ts";
import { entriesFor, indexesOf, type ItemChange } from "../queries/indexes.ts";
import { guardPieces } from "../serving/piece_guard.ts";
import type { Session } from "../sessions/session.ts";
import { AccessEdit, type AccessIntent } from "../access/access_edit.ts";
import { TERMS, termsIn } from "../access/terms.ts";
import type { Document, Space } from "../cache/space.ts";
import { StagedDocument } from "./staged_document.ts";
import { StagedSpace } from "./staged_space.ts";
import type { AccessEntry, Changes, DocumentChange, Due } from "../store/store.ts";

/** What an applied commit did, for those who watch. */
export interface Effects {
  readonly version: Version;
  readonly changes: readonly {
    readonly document: Document;
    readonly base: Version;
    readonly version: Version;
    readonly patch: Patch;
  }[];
  /** Set if it changed the list: the sessions that it shuts out. */
  readonly revoked?: readonly Session[];
}

/** Whose commit it is. What the server does by itself breaks any session's run. */
type Author = { readonly actor: string; readonly n: number };
const SERVER: Author = { actor: "", n: 0 };

export const CONFLICT: ErrorData = toErrorData(
  new ConflictError("A document changed after the transaction had read it"),
);

/** The data that a group of commits would leave. Each is checked against what those before it did. */
export class Stage {
  /** Sessions that a commit in this group shuts out. Their later commits are dropped. */
  readonly revoked = new Set<Session>();
  readonly #documents = new Map<Document, StagedDocument>();
  readonly #spaces = new Map<Space, StagedSpace>();
  readonly #accessLog: AccessEntry[] = [];
  readonly #context: Context;
  readonly #isCurrent: (session: Session, read: Read, items: ItemChange[]) => boolean;

  /** `isCurrent` says whether a view has the version that a commit read, given the items staged so far. */
  constructor(
    context: Context,
    isCurrent: (session: Session, read: Read, items: ItemChange[]) => boolean = () => false,
  ) {
    this.#context = context;
    this.#isCurrent = isCurrent;
  }

  /** The items of collections that it changes. */
  get items(): ItemChange[] {
    const items: ItemChange[] = [];
    for (const [{ home: space, key }, staged] of this.#documents) {
      const item = itemOf(key);
      if (item && staged.change && !this.#spaces.get(space)!.erased) {
        items.push({ ...item, space, staged, draft: staged.draft });
      }
    }
    return items;
  }

  /** Applies the commit of an open session, or changes nothing and returns why not. */
  apply(session: Session, commit: CommitMessage, mark: Mark): Effects | ErrorData {
    const space = session.openIn!;
    const edits: Edit[] = [];
    const author = { actor: session.actor.key, n: commit.n };
    const { access, invites } = commit;
    const by = commit.as ?? session.actor.principal;
    try {
      checkRights(commit, session, this.#listOf(space), this.#context.settings);
      if (commit.erase) return this.#erase(space, by);
      if (!this.#readsHold(session, commit, mark)) return CONFLICT;
      this.#attemptWrites(session, commit, edits);
      const edit = (access || invites) &&
        this.#attemptAccess(space, { access, invites, by, cause: "change" }, edits);
      // A revoke passes any limit.
      const exempt = commit.writes.length === 0 &&
        ![...access ?? [], ...invites ?? []].some(([, given]) => given);
      return this.#keep(space, author, { edits, edit, exempt });
    } catch (error) {
      for (const [staged] of edits) staged.undo();
      return toErrorData(error);
    }
  }

  /** Makes a change of access that the server has decided on. If it throws, drop the stage. */
  applyOwn(space: Space, intent: AccessIntent, due?: number): Effects {
    const edits: Edit[] = [];
    const edit = this.#attemptAccess(space, intent, edits);
    const effects = this.#keep(space, SERVER, { edits, edit, exempt: intent.cause === "expiry" });
    if (due !== undefined) this.#stateOf(space).due = Math.min(due, edit.due);
    return effects;
  }

  /** Changes one of the server's own documents. If it throws, drop the stage. */
  edit(document: Document, patch: Patch): Effects {
    const staged = this.#staged(document);
    staged.attempt(patch);
    return this.#keep(document.home, SERVER, {
      edits: [[staged, patch]],
      edit: undefined,
      exempt: true,
    });
  }

  /** What the store must hold before anyone is told. */
  changes(marks: Changes["marks"] = []): Changes {
    const documents: DocumentChange[] = [];
    const spaces: Changes["spaces"][number][] = [];
    const dues: Due<number | null>[] = [];
    const erased: DID[] = [];
    for (const { change } of this.#documents.values()) if (change) documents.push(change);
    for (const [was, state] of this.#spaces) {
      const { did: space } = was;
      const { bytes, due = was.due } = state;
      if (bytes !== was.bytes) spaces.push({ space, bytes });
      if (due !== was.due) dues.push({ space, due: due === Infinity ? null : due });
      if (state.erased) erased.push(space);
    }
    return {
      documents,
      marks,
      spaces,
      access: this.#accessLog,
      dues,
      erased,
      entries: entriesFor(this.items),
      droppedIndexes: erased.map(indexesOf),
    };
  }

  /** Brings the cache in line with the store, once the write has succeeded or failed. */
  finish(durable: boolean): void {
    for (const staged of this.#documents.values()) {
      staged.finish(durable);
      this.#context.cache.touch(staged.document);
    }
    // Also after a failure, since a write that is in doubt may have set an end.
    for (const { due } of this.#spaces.values()) this.#context.expectExpiry(due ?? Infinity);
    if (!durable) return;
    for (const state of this.#spaces.values()) state.keep();
  }

  #stateOf(space: Space): StagedSpace {
    let state = this.#spaces.get(space);
    if (!state) this.#spaces.set(space, state = new StagedSpace(space));
    return state;
  }

  #listOf(space: Space): ListState {
    return (this.#spaces.get(space) ?? space).list;
  }

  /** Ends every session, a service's too. A home space is left empty, for its owner to open again. */
  #erase(space: Space, by: DID): Effects {
    const list = this.#listOf(space);
    const before = typeof list === "object" ? list : {};
    const after: AccessList = before[space.did] === "OWNER" ? { [space.did]: "OWNER" } : {};
    const at = Math.floor(this.#context.clock.now());
    for (const grantee of Object.keys(before) as Grantee[]) {
      if (!after[grantee]) {
        this.#accessLog.push({ space: space.did, grantee, level: null, cause: "deletion", by, at });
      }
    }
    const staged = this.#staged(space.listDocument);
    const version = space.nextVersion(this.#context.clock.token);
    // One that was never made may be someone's home, and must stay free for them to make.
    const listPatch: Operation[] | undefined = list === "missing"
      ? undefined
      : [["set", [], after]];
    if (listPatch) {
      staged.attempt(listPatch);
      staged.keep(listPatch, { ...SERVER, version });
    }
    this.#stateOf(space).erase(listPatch, storedBytes(staged.document.key, staged.size));
    const revoked = [...space.sessions.values()];
    for (const open of revoked) this.revoked.add(open);
    return { version, changes: [], revoked };
  }

  #staged(document: Document): StagedDocument {
    let staged = this.#documents.get(document);
    if (!staged) this.#documents.set(document, staged = new StagedDocument(document));
    return staged;
  }

  #named(session: Session, name: DocumentName): StagedDocument {
    return this.#staged(session.openIn!.documents.get(instanceKey(name, session.actor))!);
  }

  #readsHold(session: Session, { reads }: CommitMessage, { lastFailed }: Mark): boolean {
    return !reads ||
      reads.every((read) =>
        isViewName(read[0])
          ? this.#isCurrent(session, read, this.items)
          : (read[2] ?? Infinity) > lastFailed &&
            this.#named(session, read[0]).matches(read, session.actor.key)
      );
  }

  #attemptWrites(session: Session, { writes, creates }: CommitMessage, edits: Edit[]): void {
    const mustBeNew = creates && new Set(creates);
    if (this.#context.settings.serving) {
      const find = (key: string) => this.#staged(session.openIn!.documents.get(key)!);
      for (const key of guardPieces(session, { writes }, find)) {
        const patch: Patch = [["set", [], true]];
        find(key).attempt(patch);
        edits.push([find(key), patch]);
      }
    }
    checkDistinct(writes);
    for (const write of writes) {
      const [name, patch] = write;
      const staged = this.#named(session, name);
      checkWrite(write, staged, session, mustBeNew);
      staged.attempt(patch);
      edits.push([staged, patch]);
    }
  }

  #attemptAccess(space: Space, intent: AccessIntent, edits: Edit[]): AccessEdit {
    const terms = this.#staged(space.documents.get(TERMS)!);
    const edit = new AccessEdit(this.#context, {
      space: space.did,
      list: this.#listOf(space),
      terms: termsIn(terms),
    }, intent);
    const list = this.#staged(space.listDocument);
    for (const [staged, patch] of [[list, edit.listPatch], [terms, edit.termsPatch]] as const) {
      if (patch.length === 0) continue;
      staged.attempt(patch);
      edits.push([staged, patch]);
    }
    return edit;
  }

  /** Keeps the edits, unless they pass a limit. */
  #keep(
    space: Space,
    author: Author,
    { edits, edit, exempt }: { edits: Edit[]; edit: AccessEdit | undefined; exempt: boolean },
  ): Effects {
    const { settings, clock } = this.#context;
    const state = this.#stateOf(space);
    state.bytes += checkSizes(edits, state.bytes, exempt, settings.limits);
    const version = space.nextVersion(clock.token);
    const by = { actor: author.actor, n: author.n, version };
    const changes = edits.map(([staged, patch]) => {
      const base = staged.version;
      staged.keep(patch, by);
      return { document: staged.document, base, version: staged.version, patch };
    });
    if (!edit?.listPatch.length) return { version, changes };
    for (const entry of edit.log) this.#accessLog.push(entry);
    state.changeList(edit);
    const revoked = shutOut(settings, space, state.list).filter((open) => !this.revoked.has(open));
    for (const open of revoked) this.revoked.add(open);
    return { version, changes, revoked };
  }
}
