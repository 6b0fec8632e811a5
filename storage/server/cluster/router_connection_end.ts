import { Heartbeat } from "../../../protocol/async/heartbeat.ts";
import type { Stop } from "../../../protocol/async/listeners.ts";
import { isWellFormedDID } from "../../../protocol/identity/did.ts";
import { messageOf } from "../../../protocol/errors/errors.ts";
import {
  routerStatement,
  serverStatement,
  signStatement,
} from "../../../protocol/identity/statements.ts";
import {
  type Introduction,
  KIND,
  readRouterMessage,
  routerMessage,
  type RouterMessageKind,
  type ServerProof,
} from "../../../protocol/wire/router_connection.ts";
import type { Role } from "../../endpoint/leases.ts";
import type { MemoryServer } from "../memory_server.ts";
import type { Receiver, ServerSocket } from "../../endpoint/outbox.ts";
import { isSignedBy } from "../../endpoint/signature.ts";
import { announcementOf } from "../../endpoint/announcement.ts";
import { ChannelSocket } from "./channel_socket.ts";
import { hostMismatch, type Hosts, NOT_LISTENING } from "../../endpoint/hosts.ts";

/** A server's end of a router connection. Each channel becomes a connection, which checks its client's own signature. */
export class RouterConnectionEnd implements Receiver {
  /** The hosts at which clients reach the router, once it is trusted. */
  hosts: Hosts = [];
  readonly #ownHosts: Hosts;
  readonly #server: MemoryServer;
  readonly #socket: ServerSocket;
  readonly #challenge: string;
  readonly #heartbeat: Heartbeat;
  readonly #channels = new Map<number, { socket: ChannelSocket; connection: Receiver }>();
  #role: Role | undefined;
  #stop: Stop | undefined;
  #proving = false;
  #closed = false;

  constructor(server: MemoryServer, socket: ServerSocket, ownHosts: Hosts = NOT_LISTENING) {
    const { clock, settings, audience } = server.context;
    this.#ownHosts = ownHosts;
    this.#server = server;
    this.#socket = socket;
    this.#challenge = clock.token(16);
    let period = server.facade.retentionPeriod();
    this.#heartbeat = new Heartbeat(clock, {
      interval: settings.timing.ownership / 3,
      patience: 15,
      beat: () => {
        this.#send(KIND.ping, 0);
        if (this.#role && period !== (period = server.facade.retentionPeriod())) this.#announce();
      },
      dead: () => this.close(),
    });
    server.routerConnections.add(this);
    if (server.closed) this.close();
    else this.#send(KIND.hello, 0, JSON.stringify({ audience, challenge: this.#challenge }));
  }

  receive(text: string): void {
    if (this.#closed) return;
    const [kind, id, content] = readRouterMessage(text);
    if (!this.#role) {
      return this.#proving
        ? this.fail("the router did not wait for the server's proof")
        : this.#introduce(content);
    }
    this.#heartbeat.heard();
    const channel = this.#channels.get(id);
    if (kind === KIND.chunk) channel?.connection.receive(content);
    else if (kind === KIND.drained) channel?.socket.confirmed();
    else if (kind === KIND.close) channel?.connection.close();
    else if (kind === KIND.open && !channel) {
      const socket = new ChannelSocket((kind, content) => {
        if (kind === KIND.close) this.#channels.delete(id);
        this.#send(kind, id, content);
      });
      this.#channels.set(id, { socket, connection: this.#server.accept(socket, this.#role) });
    }
  }

  fail(error: unknown): void {
    this.#server.context.settings.log({ event: "router.refused", cause: messageOf(error) });
    this.#send(KIND.refuse, 0, messageOf(error));
    this.close();
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#heartbeat.stop();
    this.#stop?.();
    this.#server.routerConnections.delete(this);
    for (const { connection } of this.#channels.values()) connection.close();
    this.#socket.close();
  }

  #introduce(content: string): void {
    const { context: { audience, settings }, membership, serverKey } = this.#server;
    let introduction: Partial<Introduction> | undefined;
    try {
      introduction = JSON.parse(content);
    } catch { /* refused below */ }
    const { router, signature, exposed, challenge, host, hosts } = introduction ?? {};
    const mismatch = hostMismatch(this.#ownHosts, host);
    if (mismatch) return this.fail(mismatch);
    const offer = { audience, challenge: this.#challenge, host: host! };
    if (
      !isWellFormedDID(router) ||
      !isSignedBy(router, routerStatement(router, offer), String(signature))
    ) {
      return this.fail("the router's signature is not valid");
    }
    if (!membership || !serverKey) return this.fail("this server's store is not PostgreSQL");
    if (router !== serverKey.did && !settings.routers.has(router)) {
      return this.fail(`${router} is not among this server's routers`);
    }
    if (exposed && settings.localOnly) {
      return this.fail(
        "the router can be reached from other machines, so the server must be told who may create spaces",
      );
    }
    if (Array.isArray(hosts)) this.hosts = hosts;
    this.#proving = true;
    signStatement(serverKey, serverStatement(router, audience, String(challenge))).then(
      (signature) => {
        if (this.#closed) return;
        const proof: ServerProof = { key: serverKey.did, signature };
        this.#send(KIND.proof, 0, JSON.stringify(proof));
        this.#role = router === serverKey.did ? { kind: "serving" } : { kind: "routed", router };
        this.#stop = membership.listeners.add(() => this.#announce());
        membership.verify();
        this.#announce();
      },
    ).catch((error) => this.fail(error));
  }

  #announce(): void {
    this.#send(KIND.announce, 0, JSON.stringify(announcementOf(this.#server)));
  }

  #send(kind: RouterMessageKind, channel: number, content?: string): void {
    if (!this.#closed) this.#socket.send(routerMessage(kind, channel, content));
  }
}
