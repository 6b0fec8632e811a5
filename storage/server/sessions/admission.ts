import type { DID } from "../../../protocol/identity/did.ts";
import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import type { Ticket } from "../../endpoint/barriers.ts";
import type { Context, Lane } from "../rounds/context.ts";
import { allows, authorize, mayCreate } from "../access/policy.ts";
import type { Session } from "./session.ts";
import type { Settings } from "../../endpoint/settings.ts";
import type { Space } from "../cache/space.ts";
import { holderOf } from "../cache/tree_memory.ts";
import { LimitError } from "../../../protocol/errors/errors.ts";
import { NOT_OWNER } from "../../endpoint/refusals.ts";
import { logStoreFailure, STILL_PURGING, STORE_UNAVAILABLE } from "../rounds/store_failure.ts";

/** The same for a missing, a malformed and a forbidden space. */
const DENIED: ErrorData = {
  name: "AuthorizationError",
  message: "Access is denied",
  code: "denied",
};

const SUPERSEDED: ErrorData = {
  name: "SessionRevokedError",
  message: "A later connection has this session",
  code: "taken-over",
};

interface Request {
  readonly session: Session;
  readonly ticket: Ticket;
  /** Keeps the tree that was loaded for it in the cache. */
  readonly pin?: Disposable;
}

/** Decides `session.open`. */
export class Admission implements Lane {
  readonly #context: Context;
  readonly #isBeingCreated: (space: DID) => boolean;
  #waiting: Request[] = [];

  constructor(context: Context, isBeingCreated: (space: DID) => boolean) {
    this.#context = context;
    this.#isBeingCreated = isBeingCreated;
  }

  get hasWork(): boolean {
    return this.#waiting.length > 0;
  }

  add(session: Session): void {
    this.#waiting.push({ session, ticket: session.peer.barriers.begin() });
  }

  /** Holds the sessions that are waiting for a space whose creation failed for now. */
  hold(space: DID): void {
    for (const { session } of this.#waiting) {
      if (session.opening && session.space === space) session.refuse(STORE_UNAVAILABLE);
    }
  }

  async run(): Promise<void> {
    const { cache, ownership, treeLoader } = this.#context;
    const batch = this.#waiting;
    this.#waiting = [];
    let unread: ReadonlySet<DID> | undefined;
    try {
      unread = await cache.loadSomeSpaces(
        batch.map(({ session }) => session.space).filter(ownership.owns),
      );
    } catch (error) {
      logStoreFailure(this.#context, error);
    }
    for (const request of batch) {
      const { session, ticket } = request;
      if (session.opening) {
        if (this.#isBeingCreated(session.space) || unread?.has(session.space)) {
          this.#waiting.push(request);
          continue;
        }
        const space = cache.find(session.space);
        const loading = space && treeLoader.load(space, holderOf(session));
        if (loading) {
          this.#waitFor(loading, request);
          continue;
        }
        if (space) cache.trees.makeRoomFor(session, space);
        if (session.opening) this.#decide(session, space);
      }
      request.pin?.[Symbol.dispose]();
      session.peer.barriers.finish(ticket);
    }
  }

  #waitFor(loading: Promise<Disposable>, { session, ticket, pin: earlier }: Request): void {
    earlier?.[Symbol.dispose]();
    loading.then((pin) => void this.#waiting.push({ session, ticket, pin }), (error) => {
      if (session.opening && error instanceof LimitError) session.crowdOut(error);
      else if (session.opening) session.refuse(STORE_UNAVAILABLE);
      session.peer.barriers.finish(ticket);
    }).then(this.#context.wake);
  }

  #decide(session: Session, space: Space | undefined): void {
    if (!this.#context.ownership.owns(session.space)) return session.refuse(NOT_OWNER);
    if (!space || this.#context.isOverdue(space)) return session.refuse(STORE_UNAVAILABLE);
    // A home is about to start again, so its owner waits.
    if (space.deletedBy && space.did === session.actor.principal) {
      return session.refuse(STILL_PURGING);
    }
    if (
      !session.peer.isServing && !authorize(this.#context.settings, reading(session, space))
    ) {
      return session.refuse(DENIED, space);
    }
    if (space.isPurging || space.isBeingDeleted) return session.refuse(STILL_PURGING);
    const rival = space.sessions.get(session.actor.key);
    // An earlier open comes from a socket that its client or a router has already replaced.
    if (rival && (rival.attempt - session.attempt || rival.batch - session.batch) > 0) {
      return session.refuse(SUPERSEDED);
    }
    rival?.revoke("taken-over");
    session.admit(space);
  }
}

function reading({ actor: { principal } }: Session, space: Space): Parameters<typeof allows>[1] {
  return { space, principal, needs: "READ" };
}

function admits(settings: Settings, session: Session, space: Space): boolean {
  return session.peer.isServing || allows(settings, reading(session, space));
}

/** Whether a session is open in a space that no longer admits it. */
export function isShutOut(settings: Settings, session: Session): boolean {
  return !!session.openIn && !admits(settings, session, session.openIn);
}

/** Tells those of `sessions` that are refused, and would now be admitted. */
export function announceGrants(settings: Settings, sessions: Iterable<Session>): void {
  for (const session of sessions) {
    const { refusedIn: space, actor: { principal } } = session;
    if (!space) continue;
    // A client makes its home as it opens it.
    const wouldMake = principal === space.did && space.list === "missing" &&
      mayCreate(settings, principal);
    if (wouldMake || admits(settings, session, space)) session.announce();
  }
}

export function mayWrite(
  settings: Settings,
  { openIn: space, peer, actor: { principal } }: Session,
): boolean {
  return !!space && (peer.isServing || allows(settings, { space, principal, needs: "WRITE" }));
}
