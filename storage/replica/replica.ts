import { Listeners, type Stop } from "../../protocol/async/listeners.ts";
import type { Commit, Version } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import { withOutcome } from "../../protocol/errors/error_data.ts";
import {
  type AuthorizationError,
  isDenial,
  type PosternError,
} from "../../protocol/errors/errors.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { Credential } from "../../protocol/identity/login.ts";
import { OpenQueries } from "../../protocol/query/open_queries.ts";
import { partsHeld } from "../../protocol/query/page.ts";
import type { Outcome } from "../client/commit_queue.ts";
import type { MemoryClient } from "../client/memory_client.ts";
import type { SessionConsumer } from "../client/session_host.ts";
import type { SpaceSession } from "../client/space_session.ts";
import { type PullError, toPullError } from "./pull_error.ts";
import {
  type DocumentEvent,
  type DocumentObserver,
  LOCAL,
  ReplicaDocument,
} from "./replica_document.ts";

export interface ReplicaOwner {
  readonly client: MemoryClient;
  readonly signer: Credential;
  accessChanged(replica: Replica): void;
  askingAgain(replica: Replica): void;
  reset(replica: Replica): void;
  /** It has neither holders, nor documents, nor pending commits. */
  unused(replica: Replica): void;
}

/** The local copy of one space: the documents in use, their pending writes, and the verdict. */
export class Replica implements SessionConsumer<ReplicaDocument> {
  readonly space: DID;
  readonly session: SpaceSession;
  /** The standing refusal. Only an admission clears it: a blip neither makes nor masks one. */
  denial: AuthorizationError | undefined;
  /** Why the session ended, when that was not a denial. */
  failure: PullError | undefined;
  /** Whether the copies are confirmed on the current connection. */
  live = false;
  /** Told after a change of `denial`, `failure` or `live`. */
  readonly statusListeners = new Listeners();
  readonly #owner: ReplicaOwner;
  readonly #documents = new Map<DocumentName, ReplicaDocument>();
  #holds = 0;
  readonly #queries = new OpenQueries<ReplicaDocument>();

  constructor(space: DID, owner: ReplicaOwner) {
    this.space = space;
    this.#owner = owner;
    this.session = owner.client.mount({ space, signer: owner.signer, consumer: this });
    this.session.subscribeTermination((error) => this.#terminated(error));
  }

  get used(): boolean {
    return this.#holds > 0 || this.#documents.size > 0 || this.session.pendingCommits > 0;
  }

  /** Keeps the session, and so the verdict, while no document is in use. */
  hold(): Stop {
    let held = true;
    this.#holds++;
    return () => {
      if (held) this.#holds--;
      held = false;
      this.#checkUse();
    };
  }

  /** The copy of a document that is observed or has pending writes. */
  find(name: DocumentName): ReplicaDocument | undefined {
    return this.#documents.get(name);
  }

  /** Keeps a document current. `observer` is not called for what has happened already. */
  observe(name: DocumentName, observer: DocumentObserver): Stop {
    const document = this.#document(name);
    const stop = document.observe(observer);
    if (document.watch === undefined) {
      document.watch = this.session.watch(document);
      // Wanting a document that was never asked for is an event on which to ask again.
      this.session.reopen();
    }
    return () => {
      stop();
      if (document.observed || document.watch === undefined) return;
      this.session.unwatch(document.watch);
      document.watch = document.error = undefined;
      document.unload();
      this.#release(document);
    };
  }

  /** Asks again for the documents that the server would not watch, or for one of them. */
  repeatFailedLoads(only?: DocumentName): void {
    for (const document of only ? [this.find(only)] : this.#documents.values()) {
      if (!document?.error || document.watch === undefined) continue;
      document.error = undefined;
      this.session.unwatch(document.watch);
      document.watch = this.session.watch(document);
    }
  }

  /** The document as the server has it now. A denied one reads as absent; other failures throw. */
  async sync(name: DocumentName): Promise<Json | undefined> {
    const stop = this.observe(name, () => {});
    try {
      await this.session.synced();
      const document = this.#document(name);
      const failure = this.failure ?? document.error;
      if (failure) throw failure;
      return document.value;
    } finally {
      stop();
    }
  }

  /** Shows a commit at once, and takes it back if it fails. */
  commit(commit: Commit, settle: (outcome: Outcome) => void): void {
    // While a retry is under way the denial still stands, and nothing may show in the space.
    if (this.denial) return settle({ error: withOutcome(this.denial, "rejected") });
    const { writes } = commit;
    const documents = writes.map(([name, patch]) => {
      const document = this.#document(name);
      document.addPending(this.session.nextCommit, patch);
      return document;
    });
    documents.forEach((document, i) =>
      this.#emitWrite(document, { kind: "written", patch: writes[i][1] })
    );
    this.session.commit(commit, (outcome) => {
      documents.forEach((document, i) => {
        document.settlePending(outcome.version);
        const merged = outcome.version !== undefined && document.version !== undefined;
        this.#emitWrite(
          document,
          merged ? { kind: "changed", patch: writes[i][1], commit } : LOCAL,
        );
        this.#release(document);
      });
      settle(outcome);
      this.#checkUse();
    });
  }

  holding(document: ReplicaDocument): Version | undefined {
    return document.version;
  }

  parts(document: ReplicaDocument): Record<string, Version> | undefined {
    return partsHeld(document);
  }

  /** A collection's items that have unanswered writes. */
  pendingIn(collection: DocumentName): Iterable<ReplicaDocument> {
    return this.#queries.pendingIn(collection);
  }

  liveChanged(live: boolean): void {
    const restored = live && this.denial !== undefined;
    this.live = live;
    if (live) this.denial = this.failure = undefined;
    this.statusListeners.emit();
    if (restored) this.#owner.accessChanged(this);
  }

  askingAgain(): void {
    this.#owner.askingAgain(this);
  }

  reset(): void {
    this.#owner.reset(this);
  }

  #emitWrite(document: ReplicaDocument, event: DocumentEvent): void {
    const queries = this.#queries.written(document.name, document, document.pending);
    document.emit(event);
    for (const query of queries) query.emit(LOCAL);
  }

  #terminated(error: PosternError): void {
    const lost = isDenial(error) && !this.denial;
    let changed = lost || !isDenial(error);
    this.failure = isDenial(error) ? undefined : toPullError(error);
    if (isDenial(error)) {
      this.denial = error;
      for (const document of this.#documents.values()) {
        // After an earlier denial there is a copy only if a catch-up broke off.
        if (document.version === undefined) continue;
        document.unload();
        document.emit(LOCAL);
        changed = true;
      }
    }
    if (changed) this.statusListeners.emit();
    if (lost) this.#owner.accessChanged(this);
  }

  #document(name: DocumentName): ReplicaDocument {
    let document = this.#documents.get(name);
    if (document) return document;
    this.#documents.set(name, document = new ReplicaDocument(name));
    this.#queries.track(name, document, true);
    return document;
  }

  #release(document: ReplicaDocument): void {
    if (document.observed || document.pending) return;
    this.#documents.delete(document.name);
    this.#queries.track(document.name, document, false);
    this.#checkUse();
  }

  #checkUse(): void {
    if (!this.used) this.#owner.unused(this);
  }
}
