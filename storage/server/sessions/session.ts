import type { Version } from "../../../protocol/document/commit.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { isLevelViewName } from "../../../protocol/access/access_views.ts";
import { type DocumentName, isViewName } from "../../../protocol/document/document_name.ts";
import { type ErrorData, toErrorData } from "../../../protocol/errors/error_data.ts";
import type { LimitError } from "../../../protocol/errors/errors.ts";
import { STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import type { Barriers, Ticket } from "../../endpoint/barriers.ts";
import type { Cache } from "../cache/cache.ts";
import type { Actor } from "../../../protocol/document/instance_key.ts";
import { STAMPS_VIEW } from "../../../protocol/document/stamp.ts";
import { NO_WATERMARK, type Watermark } from "./watermark.ts";
import type { Outbox, ServerSocket } from "../../endpoint/outbox.ts";
import type { Document, Space } from "../cache/space.ts";
import type { View } from "../views/view.ts";

/** What a session needs of the connection that it runs on. */
export interface Peer {
  readonly socket: ServerSocket;
  readonly outbox: Outbox;
  readonly barriers: Barriers;
  readonly cache: Cache;
  /** By the numbers that the client gave them. */
  readonly sessions: Map<number, Session>;
  readonly watches: Map<number, Watch>;
  /** How many of its watches are of derived documents. */
  views: number;
  /** What those hold in memory, and the most that they may. */
  readonly viewBytes: { used: number; readonly max: number };
  /** Whether both sides agreed on `admissionNotice`. */
  readonly wantsNotices: boolean;
  /** It is an HTTP request, which never resends, so its sessions need no watermarks. */
  readonly isInProcess: boolean;
  /** It is the server's own serving runtime, which is admitted everywhere and writes for others. */
  readonly isServing: boolean;
  /** Called once for each commit that was received, when it is answered or dropped. */
  commitFinished(): void;
}

export interface Watch {
  readonly id: number;
  readonly session: Session;
  readonly name: DocumentName;
  holding: Version | undefined;
  /** For a query, the versions of the items that the client holds. */
  readonly parts?: Readonly<Record<string, Version>>;
  ticket: Ticket;
  /** Set once the client has the current version; from then on it is sent each change. */
  document: Document | undefined;
  /** Set instead of `document` if it watches a derived one. */
  view?: View;
  /** What the client last sent to its view, as JSON. */
  input?: string;
  /** Its view's share of the connection's `viewBytes`. */
  charged?: number;
}

/** Whether a watch counts towards `queriesPerConnection`. A client needs levels and stamps for each open space. */
export function countsAsQuery(name: DocumentName): boolean {
  return isViewName(name) && !isLevelViewName(name) && name !== STAMPS_VIEW;
}

type State =
  | { readonly state: "opening" | "ended" }
  | { readonly state: "open" | "refused"; readonly space: Space };

const OPENING: State = { state: "opening" };
const ENDED: State = { state: "ended" };

/** One `session.open`, from its arrival to its end. A reopen makes a new one. */
export class Session {
  readonly peer: Peer;
  readonly handle: number;
  readonly space: DID;
  readonly actor: Actor;
  readonly attempt: number;
  /** Orders the opens of one attempt. */
  readonly batch: number;
  readonly watches = new Set<Watch>();
  /** Read from the store at the first commit. An HTTP request has none there. */
  watermark: Watermark | undefined;
  /** How many of its commits are in the queue for a batch. */
  queued = 0;
  /** Called when it is no longer opening or open. */
  onLeave: (() => void) | undefined;
  #state = OPENING;

  constructor(
    peer: Peer,
    [handle, space]: readonly [number, DID],
    { actor, attempt, batch = 0 }: { actor: Actor; attempt: number; batch?: number },
  ) {
    this.peer = peer;
    this.handle = handle;
    this.space = space;
    this.actor = actor;
    this.attempt = attempt;
    this.batch = batch;
    if (peer.isInProcess) this.watermark = NO_WATERMARK;
  }

  get opening(): boolean {
    return this.#state === OPENING;
  }

  /** The space, while the session is admitted to it. Everything that it is sent depends on this. */
  get openIn(): Space | undefined {
    return this.#state.state === "open" ? this.#state.space : undefined;
  }

  /** The space, while the session is refused there and waits for a grant. */
  get refusedIn(): Space | undefined {
    return this.#state.state === "refused" ? this.#state.space : undefined;
  }

  admit(space: Space): void {
    this.#state = { state: "open", space };
    space.sessions.set(this.actor.key, this);
    space.tree?.sessions.add(this.actor.principal, this);
    this.peer.cache.trees.update(space);
  }

  /** Ends the session with an error. Given the `space`, a later grant there is announced. */
  refuse(error: ErrorData, space?: Space): void {
    this.peer.outbox.send({ type: "session/refused", session: this.handle, error });
    this.#turnAway(space);
  }

  /**
   * Ends the session for want of memory. The serving runtime is only held, since others may yet make room.
   * A client that was refused listens only for a grant, so it is made to ask again.
   */
  crowdOut(error: LimitError): void {
    if (this.refusedIn) this.announce();
    else this.refuse(this.peer.isServing ? STORE_UNAVAILABLE : toErrorData(error));
  }

  revoke(reason: "unauthorized" | "taken-over"): void {
    this.peer.outbox.send({ type: "session/revoked", session: this.handle, reason });
    this.#turnAway(reason === "unauthorized" ? this.openIn : undefined);
  }

  /** Tells a refused client to ask again. It is told once. */
  announce(): void {
    this.peer.outbox.send({ type: "session/admissible", session: this.handle });
    this.end();
  }

  end(): void {
    if (this.#state === ENDED) return;
    this.#leave();
    this.peer.sessions.delete(this.handle);
  }

  unwatch(watch: Watch): void {
    if (this.watches.delete(watch) && countsAsQuery(watch.name)) this.peer.views--;
    this.peer.watches.delete(watch.id);
    watch.view?.drop(watch);
    if (!watch.document) return;
    watch.document.watchers.delete(watch);
    this.peer.cache.touch(watch.document);
  }

  /** The interest in a grant is recorded in the same step as the refusal, so no grant slips by. */
  #turnAway(space: Space | undefined): void {
    if (!space || !this.peer.wantsNotices) return this.end();
    this.#leave();
    this.#state = { state: "refused", space };
    space.refused.add(this);
    space.tree?.sessions.add(this.actor.principal, this);
    this.peer.cache.trees.update(space);
  }

  #leave(): void {
    const was = this.#state;
    this.#state = ENDED;
    for (const watch of this.watches) this.unwatch(watch);
    this.onLeave?.();
    if (was.state === "open") was.space.sessions.delete(this.actor.key);
    else if (was.state === "refused") was.space.refused.delete(this);
    else return;
    was.space.tree?.sessions.delete(this.actor.principal, this);
    this.peer.cache.touchSpace(was.space);
  }
}
