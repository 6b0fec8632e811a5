import { assertEquals } from "@std/assert";
import { identityToken } from "../../host/gate/mod.ts";
import { resolveOptions, type ServeOptions } from "../../host/server/options.ts";
import type { Level } from "../../protocol/access/access_list.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { ErrorData } from "../../protocol/errors/error_data.ts";
import { signStatement, TOKEN_PATH, tokenStatement } from "../../protocol/identity/statements.ts";
import { listenFor } from "../../storage/server/front.ts";
import { MemoryServer } from "../../storage/server/memory_server.ts";
import type { LogEntry } from "../../storage/endpoint/settings.ts";
import { openDatabase } from "../../storage/server/store/sqlite/file.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { faultyStore, type StoreFaults } from "../support/faulty_store.ts";
import { didOf, signerOf } from "../support/keys.ts";
import { ManualClock, turn } from "../support/manual_clock.ts";

/** Someone with a token. */
export class Caller {
  constructor(readonly url: string, readonly did: DID, readonly token: string) {}

  fetch(path: string, init: RequestInit = {}): Promise<Response> {
    const headers = { authorization: `Bearer ${this.token}`, ...init.headers };
    return fetch(this.url + path, { ...init, headers });
  }

  send(method: string, path: string, value?: unknown, headers?: HeadersInit): Promise<Response> {
    return this.fetch(path, { method, body: JSON.stringify(value), headers });
  }

  /** The JSON at `path`, which must be there. */
  async read(path: string): Promise<unknown> {
    const response = await this.fetch(path);
    const value = await response.json();
    assertEquals(response.status, 200, JSON.stringify(value));
    return value;
  }

  /** Puts `value`, or without one deletes, which must succeed. Returns the entity tag. */
  async write(path: string, value?: unknown): Promise<string> {
    const response = await this.send(value === undefined ? "DELETE" : "PUT", path, value);
    assertEquals(await outcome(response), "204");
    return response.headers.get("etag") ?? "";
  }
}

/** A response's status, followed for a failure by its error's code, or else its name. */
export async function outcome(pending: Response | Promise<Response>): Promise<string> {
  const response = await pending;
  if (response.status < 400) {
    await response.body?.cancel();
    return `${response.status}`;
  }
  const { code, name }: ErrorData = await response.json();
  return `${response.status} ${code ?? name}`;
}

/** Lets I/O go on until `condition` holds. */
export async function until(condition: () => boolean | Promise<boolean>): Promise<void> {
  for (let turns = 0; !await condition(); turns++) {
    if (turns === 200_000) throw new Error(`This never came true: ${condition}`);
    await turn();
  }
}

/** Gets `name` a token from the server or router at `url`. */
export async function signIn(url: string, name: string): Promise<Caller> {
  const request = { url, refresh: false, signal: new AbortController().signal };
  return new Caller(url, didOf(name), await identityToken(signerOf(name))(request));
}

let sites = 0;

/** The real server on a loopback port, with a clock and store faults that the test controls. */
export async function startSite(options: ServeOptions = {}) {
  const log: LogEntry[] = [];
  const faults: StoreFaults = {};
  const clock = new ManualClock(sites++);
  const resolved = resolveOptions({ port: 0, log: (entry) => log.push(entry), ...options });
  const db = openDatabase(":memory:", clock);
  const store = faultyStore(new SqliteStore(db), faults);
  const server = new MemoryServer({ store, settings: resolved.settings, clock });
  const listener = await listenFor(server, resolved);
  const url = `http://127.0.0.1:${listener.port}`;

  /** What `name` would post for a token, signed by `signer`. */
  async function proof(name: string, signer = name, otherAudience?: DID) {
    const { audience, challenge } = await (await fetch(url + TOKEN_PATH)).json();
    const { host } = new URL(url);
    const offer = { audience: otherAudience ?? audience, challenge, host };
    const statement = tokenStatement(didOf(name), offer);
    const signature = await signStatement(signerOf(signer), statement);
    return { principal: didOf(name), challenge: challenge as string, host, signature };
  }
  const trade = (body: unknown) =>
    fetch(url + TOKEN_PATH, { method: "POST", body: JSON.stringify(body) });

  return {
    url,
    log,
    faults,
    clock,
    server,
    proof,
    trade,
    rows: (table: string) => db.prepare(`SELECT count(*) AS n FROM ${table}`).get()!.n as number,
    signIn: async (name: string) =>
      new Caller(url, didOf(name), (await (await trade(await proof(name))).json()).token),
    async [Symbol.asyncDispose]() {
      await server.close();
      await listener.close();
      db.close();
    },
  };
}

/** A site where Alice owns a space that holds a note, and Bob has `level` there. */
export async function sharedSite(level: Level | "none" = "READ", options?: ServeOptions) {
  const site = await startSite(options);
  const [alice, bob] = [await site.signIn("alice"), await site.signIn("bob")];
  const grants = level === "none" ? {} : { [bob.did]: level };
  const { space } = await (await alice.send("POST", "/api/spaces", { grants })).json();
  const base = `/api/spaces/${space}`;
  const note = `${base}/documents/note`;
  const tag = await alice.write(note, "hello");
  const bobsEntry = `${base}/access/${bob.did}`;
  return Object.assign(site, { alice, bob, space: space as DID, base, note, tag, bobsEntry });
}
