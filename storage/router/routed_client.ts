import type {
  AuthMessage,
  ClientMessage,
  OpenMessage,
} from "../../protocol/wire/client_messages.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { type ErrorData, toErrorData } from "../../protocol/errors/error_data.ts";
import { overLimit } from "../../protocol/errors/errors.ts";
import type { ServerMessage } from "../../protocol/wire/server_messages.ts";
import { slotOf } from "../../protocol/identity/slots.ts";
import { Endpoint, type RequestMessage } from "../endpoint/endpoint.ts";
import type { Role } from "../endpoint/leases.ts";
import type { ServerSocket } from "../endpoint/outbox.ts";
import { NOT_OWNER, UNAUTHENTICATED } from "../endpoint/refusals.ts";
import { PartialSyncs } from "./partial_syncs.ts";
import type { Router } from "./router.ts";
import type { RouterConnection } from "./router_connection.ts";
import { Upstream } from "./upstream.ts";

/** Where a session was last opened. */
interface Route {
  readonly slot: number;
  readonly batch: number | undefined;
  /** Not set while its slot has no owner, or after that owner was lost. */
  upstream: Upstream | undefined;
  /** The claim on the slot that the client knows to try. */
  term: number | undefined;
}

/** A client's one socket at a router, split by space among the servers. */
export class RoutedClient extends Endpoint {
  readonly #router: Router;
  readonly #routes = new Map<number, Route>();
  readonly #upstreams = new Map<RouterConnection, Upstream>();
  /** Each key's latest proof, which every server checks for itself. */
  readonly #proofs = new Map<DID, AuthMessage>();
  readonly #partialSyncs: PartialSyncs;

  constructor(socket: ServerSocket, router: Router, role: Role) {
    super(socket, router.facade!, role);
    this.#router = router;
    this.#partialSyncs = new PartialSyncs(
      router.facade!.clock,
      (count, lagging) => this.#syncedPartly(count, lagging),
    );
  }

  /** Tells the sessions whose spaces have a new owner not to wait out their backoff. */
  ownersChanged(): void {
    for (const [session, route] of this.#routes) {
      const term = this.#router.owners[route.slot]?.term;
      if (term === undefined || term === route.term) continue;
      route.term = term;
      this.outbox.send({ type: "session/available", session });
    }
  }

  upstreamLost(upstream: Upstream): void {
    this.#upstreams.delete(upstream.connection);
    for (const [session, route] of this.#routes) {
      if (route.upstream !== upstream) continue;
      route.upstream = route.term = undefined;
      this.outbox.send({
        type: "session/refused",
        session,
        error: NOT_OWNER,
        batch: route.batch,
      });
    }
    for (const answer of upstream.unanswered) this.outbox.send(answer);
    this.pauseChanged();
  }

  get frames(): Router["frames"] {
    return this.#router.frames;
  }

  pauseChanged(): void {
    this.socket.setPaused(this.paused);
  }

  protected override get paused(): boolean {
    return this.#upstreams.values().some(({ paused }) => paused);
  }

  protected handle(message: RequestMessage): void {
    switch (message.type) {
      case "session.open":
        return this.#open(message);
      case "watch": {
        const batches = Map.groupBy(
          message.watches,
          ([, session]) => this.#routes.get(session)?.upstream,
        );
        for (const [upstream, watches] of batches) upstream?.add({ type: "watch", watches });
        return;
      }
      case "unwatch":
        // A server passes over the numbers that are not its own.
        return this.#upstreams.forEach((upstream) => upstream.add(message));
      case "space.create":
        return this.#ask(
          message,
          (error) => ({ type: "space/created", space: message.space, error }),
        );
      case "question":
        return this.#ask(message, (error) => ({ type: "answer", id: message.id, error }));
      case "sync":
        return this.#sync();
      default:
        this.#routes.get(message.session)?.upstream?.add(message);
        if (message.type === "session.close") this.#routes.delete(message.session);
    }
  }

  /** What was read has to be answered by the servers first. */
  override drain(): Promise<void> {
    this.#syncAll();
    this.frameEnded();
    return super.drain();
  }

  protected frameEnded(): void {
    for (const upstream of this.#upstreams.values()) upstream.flush();
  }

  protected keyChecked(message: AuthMessage, accepted: boolean): void {
    if (accepted) this.#proofs.set(message.principal, message);
    else this.#proofs.delete(message.principal);
    for (const upstream of this.#upstreams.values()) upstream.add(message);
  }

  protected closed(): void {
    for (const upstream of this.#upstreams.values()) upstream.close();
    this.#upstreams.clear();
    this.#partialSyncs.stop();
    this.#router.clients.delete(this);
  }

  #sync(): void {
    const sync = this.#partialSyncs.begin(this.#upstreams.values());
    this.#syncAll((upstream) => this.#partialSyncs.answered(sync, upstream));
    this.barriers.after(() => {
      this.#partialSyncs.finish();
      this.synced();
    });
  }

  #syncedPartly(count: number, lagging: ReadonlySet<Upstream>): void {
    if (!this.flags!.partialSync) return;
    const except = [...this.#routes].filter(([, { upstream }]) => upstream && lagging.has(upstream))
      .map(([session]) => session);
    this.outbox.send({ type: "synced/partly", count, except });
  }

  #syncAll(answered?: (upstream: Upstream) => void): void {
    for (const upstream of this.#upstreams.values()) {
      const ticket = this.barriers.begin();
      upstream.sync(() => {
        answered?.(upstream);
        this.barriers.finish(ticket);
      });
    }
  }

  #open(message: OpenMessage): void {
    const max = this.settings.limits.spacesPerConnection;
    const batches = Map.groupBy(message.sessions, ([session, space]) => {
      const earlier = this.#routes.get(session);
      const refusal = !this.leases.covers(message.principal)
        ? UNAUTHENTICATED
        : !earlier && this.#routes.size >= max &&
          toErrorData(overLimit("One more open space", "spacesPerConnection", max));
      if (refusal) {
        return void this.outbox.send({ type: "session/refused", session, error: refusal });
      }
      const slot = slotOf(space);
      const upstream = this.#upstreamOf(slot);
      if (earlier?.upstream !== upstream) {
        earlier?.upstream?.add({ type: "session.close", session });
      }
      this.#routes.set(session, {
        slot,
        upstream,
        batch: message.batch,
        term: this.#router.owners[slot]?.term,
      });
      if (!upstream) this.outbox.send({ type: "session/refused", session, error: NOT_OWNER });
      return upstream;
    });
    for (const [upstream, sessions] of batches) upstream?.add({ ...message, sessions });
  }

  /** Forwards a request that has no session. A second answer to one does no harm. */
  #ask(
    message: ClientMessage & { space: DID },
    failure: (error: ErrorData) => ServerMessage,
  ): void {
    if (this.leases.size === 0) return this.outbox.send(failure(UNAUTHENTICATED));
    const upstream = this.#upstreamOf(slotOf(message.space));
    const answer = failure(NOT_OWNER);
    if (!upstream) return this.outbox.send(answer);
    upstream.ask(message, answer);
  }

  #upstreamOf(slot: number): Upstream | undefined {
    const connection = this.#router.owners[slot]?.connection;
    let upstream = connection && this.#upstreams.get(connection);
    if (upstream || !connection?.announcement) return upstream;
    this.#upstreams.set(connection, upstream = new Upstream(connection, this));
    upstream.add({ type: "hello", flags: this.flags! });
    for (const proof of this.#proofs.values()) {
      upstream.add(proof);
      // In a frame of its own, since only small ones are read before a key is authenticated.
      upstream.flush();
    }
    return upstream;
  }
}
