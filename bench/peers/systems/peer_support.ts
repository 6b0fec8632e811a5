// What the peers' adapters share: a socket that proves who the user is, access lists, and ids.
import { Buffer } from "node:buffer";
import { createPrivateKey, createPublicKey, randomBytes, sign, verify } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { WebSocket, WebSocketServer } from "ws";
import { ID_LENGTH, type StartServer, type User } from "../system.ts";

/** The part of a `ws` socket that is used here. */
export interface Socket {
  readonly readyState: number;
  on(event: "open" | "error", listener: () => void): Socket;
  on(event: "message", listener: (data: Buffer) => void): Socket;
  on(event: "close", listener: (code: number, reason: Buffer) => void): Socket;
  send(data: unknown): void;
  close(): void;
}

/** The pause after a dial that failed. A drop is redialed at once. */
export const RETRY_MS = 10;

export function newId(): string {
  return randomBytes(ID_LENGTH / 2).toString("hex");
}

/** The issuer's key is a seed of zeros in PKCS#8, so both processes know it. It guards nothing. */
const issuer = createPrivateKey({
  key: Buffer.from("302e020100300506032b657004220420" + "00".repeat(32), "hex"),
  format: "der",
  type: "pkcs8",
});
const issuerPublic = createPublicKey(issuer);

function issue(user: User): string {
  return `${user}.${sign(null, Buffer.from(user), issuer).toString("base64url")}`;
}

const TOKENS: Record<User, string> = { owner: issue("owner"), reader: issue("reader") };

function userOf(token = ""): User | undefined {
  const [user, signature = ""] = token.split(".");
  const valid = verify(null, Buffer.from(user), issuerPublic, Buffer.from(signature, "base64url"));
  return valid ? user as User : undefined;
}

/** The token rides on the upgrade, so it costs no round trip and is verified once per connection. */
export function dial(url: string, user: User): Socket {
  return new WebSocket(url, { headers: { authorization: TOKENS[user] }, perMessageDeflate: false });
}

/** Listens on loopback, and hands over each socket whose token is good. */
export async function listen(
  port: number,
  accept: (socket: Socket, user: User) => void,
): ReturnType<StartServer> {
  const sockets = new WebSocketServer({ noServer: true });
  const server = createServer().on("upgrade", (request, stream, head) => {
    const user = userOf(request.headers.authorization);
    if (!user) return stream.destroy();
    sockets.handleUpgrade(request, stream, head, (socket: Socket) => {
      // A `close` follows every error, and the adapters act on that.
      accept(socket.on("error", () => {}), user);
    });
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      for (const socket of sockets.clients) socket.terminate();
      await once(server.close(), "close");
    },
  };
}

/** An access list for each document, so that every check is a real look-up. */
export class AccessLists {
  readonly #lists = new Map<string, Record<User, "read" | "write">>();

  /** Gives a new document its list, if `user` may create documents. */
  claim(user: User, id: string): void {
    if (user !== "owner" || this.#lists.has(id)) return;
    this.#lists.set(id, { owner: "write", reader: "read" });
  }

  mayRead(user: User, id: string): boolean {
    return this.#lists.get(id)?.[user] !== undefined;
  }

  mayWrite(user: User, id: string): boolean {
    return this.#lists.get(id)?.[user] === "write";
  }
}
