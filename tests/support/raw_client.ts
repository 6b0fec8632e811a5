import type { DID } from "../../protocol/identity/did.ts";
import { sendFrame } from "../../protocol/wire/framing.ts";
import { authStatement, signStatement } from "../../protocol/identity/statements.ts";
import { didOf, signerOf } from "./keys.ts";
import type { Message, TestLink } from "./network.ts";
import type { World } from "./world.ts";
import { IN_PROCESS } from "../../protocol/identity/host.ts";

/** Speaks the wire protocol by hand, and heeds nothing that it is told. */
export class RawClient {
  readonly link: TestLink;
  closed = false;
  readonly #world: World;
  #commits = 0;

  constructor(world: World) {
    this.#world = world;
    this.link = world.newLink();
    this.link.dial({ message() {}, closed: () => this.closed = true });
  }

  static async greeted(world: World): Promise<RawClient> {
    const client = new RawClient(world);
    await client.send({ type: "hello", flags: { dataModel: 1, admissionNotice: true } });
    return client;
  }

  static async as(world: World, name: string): Promise<RawClient> {
    const client = await RawClient.greeted(world);
    await client.send(await client.auth(name));
    return client;
  }

  /** Has `space` open as session 1, and `:note` watched as watch 1. */
  static async inSpace(world: World, name: string, space: DID): Promise<RawClient> {
    const client = await RawClient.as(world, name);
    await client.send(open(name, space), { type: "watch", watches: [[1, 1, ":note"]] });
    return client;
  }

  auth(name: string, host?: string): Promise<Message> {
    return authMessage(name, this.link.received[0], host);
  }

  /** The next commit of session 1, which sets a document. */
  commit(name: string, value: unknown, fields: Partial<Message> = {}): Message {
    const writes = [[name, [["set", [], value]]]];
    return { type: "commit", session: 1, n: ++this.#commits, settled: 0, writes, ...fields };
  }

  /** Sends one frame, and returns what the server has said by the time that it is idle. */
  async send(...messages: unknown[]): Promise<Message[]> {
    const before = this.link.received.length;
    sendFrame(this.link.wire, messages.map((message) => JSON.stringify(message)));
    await this.#world.idle();
    return this.link.received.slice(before);
  }
}

export function open(name: string, space: DID, fields: Partial<Message> = {}): Message {
  const principal = didOf(name);
  return {
    type: "session.open",
    principal,
    id: "raw",
    attempt: 1,
    sessions: [[1, space]],
    ...fields,
  };
}

export async function authMessage(
  name: string,
  { audience, challenge }: Message,
  host = IN_PROCESS,
): Promise<Message> {
  const principal = didOf(name);
  const statement = authStatement(principal, { audience, challenge, host });
  const signature = await signStatement(signerOf(name), statement);
  return { type: "connection.auth", principal, audience, challenge, host, signature };
}
