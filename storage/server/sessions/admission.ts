import type { DID } from "../../../protocol/identity/did.ts";
import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import type { Ticket } from "../../endpoint/barriers.ts";
import type { Context, Lane } from "../rounds/context.ts";
import type { ListState } from "../cache/list_state.ts";
import { allows, authorize, mayCreate } from "../access/policy.ts";
import type { Session } from "./session.ts";
import type { Settings } from "../../endpoint/settings.ts";
import type { Space } from "../cache/space.ts";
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

/** Decides `session.open`. */
export class Admission implements Lane {
  readonly #context: Context;
  readonly #isBeingCreated: (space: DID) => boolean;
  #waiting: { readonly session: Session; readonly ticket: Ticket }[] = [];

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
    const { cache, ownership } = this.#context;
    const batch = this.#waiting;
    this.#waiting = [];
    try {
      await cache.loadSpaces(batch.map(({ session }) => session.space).filter(ownership.owns));
    } catch (error) {
      logStoreFailure(this.#context, error);
    }
    for (const request of batch) {
      const { session, ticket } = request;
      if (session.opening) {
        if (this.#isBeingCreated(session.space)) {
          this.#waiting.push(request);
          continue;
        }
        this.#decide(session, cache.find(session.space));
      }
      session.peer.barriers.finish(ticket);
    }
  }

  #decide(session: Session, space: Space | undefined): void {
    if (!this.#context.ownership.owns(session.space)) return session.refuse(NOT_OWNER);
    if (!space || this.#context.isOverdue(space)) return session.refuse(STORE_UNAVAILABLE);
    if (
      !session.peer.isServing && !authorize(this.#context.settings, reading(session, space.list))
    ) {
      return session.refuse(DENIED, space);
    }
    if (space.isPurging) return session.refuse(STILL_PURGING);
    const rival = space.sessions.get(session.actor.key);
    // A lower attempt comes from a half-open socket that its client has already replaced.
    if (rival && rival.attempt > session.attempt) return session.refuse(SUPERSEDED);
    rival?.revoke("taken-over");
    session.admit(space);
  }
}

function reading(session: Session, list: ListState): Parameters<typeof allows>[1] {
  return { space: session.space, list, principal: session.actor.principal, needs: "READ" };
}

function admits(settings: Settings, session: Session, list: ListState): boolean {
  return session.peer.isServing || allows(settings, reading(session, list));
}

/** The open sessions of a space that `list` does not admit. */
export function shutOut(settings: Settings, space: Space, list: ListState): Session[] {
  return [...space.sessions.values()].filter((open) => !admits(settings, open, list));
}

/** Tells the refused sessions that the list would admit. */
export function announceGrants(settings: Settings, space: Space): void {
  for (const session of space.refused) {
    const { principal } = session.actor;
    // A client makes its home as it opens it.
    const wouldMake = principal === space.did && space.list === "missing" &&
      mayCreate(settings, principal);
    if (wouldMake || admits(settings, session, space.list)) session.announce();
  }
}

export function mayWrite(
  settings: Settings,
  { space, openIn, peer, actor: { principal } }: Session,
): boolean {
  return !!openIn &&
    (peer.isServing || allows(settings, { space, list: openIn.list, principal, needs: "WRITE" }));
}
