/**
 * Tests of patterns: a real server and real clients on one thread, inside an ordinary `Deno.test`.
 *
 * @module
 */
import type { Access } from "../../protocol/access/access_list.ts";
import { quote } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Identity } from "../../protocol/identity/identity.ts";
import { checkOptions } from "../../protocol/input/options.ts";
import type { PatternType } from "../../protocol/pieces/pieces.ts";
import { MemoryServer } from "../../storage/server/memory_server.ts";
import { DEFAULT_SETTINGS, type LogEntry } from "../../storage/endpoint/settings.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { firstState } from "../live/live.ts";
import { RuntimeClient } from "../client/runtime_client.ts";
import { blobTransfers } from "../client/blob_methods.ts";
import { directTransfers } from "./blobs.ts";
import { ChannelTransport, sameThreadRuntime, workerOver } from "./in_process.ts";
import { keyOf } from "./keys.ts";
import { createSpaces, type TestSpace } from "./spaces.ts";

export type { TestSpace };

/** Who takes part in a test, and with which patterns. */
export interface TestOptions<Name extends string, Space extends string = never> {
  /** The patterns that each participant's runtime has. */
  readonly patterns?: readonly PatternType[];
  /**
   * Each participant's level in the test's space. By default there is one participant, `user`, who
   * is OWNER.
   */
  readonly participants?: Readonly<Record<Name, Access>>;
  /** Teams and projects below the test's space, by name. */
  readonly spaces?: Readonly<Record<Space, TestSpace>>;
  /**
   * A store's file. If the test's space is already in the store, the space keeps its access list.
   */
  readonly store?: string;
  /** Whether the server runs the patterns. By default it does under `deno test -- --served`. */
  readonly served?: boolean;
}

/** A client whose connection the test controls. The same name always has the same key. */
export interface Participant extends RuntimeClient {
  /** Takes the participant offline. */
  cutLink(): Promise<void>;
  /** Brings the participant back online, and waits until it has caught up. */
  restoreLink(): Promise<void>;
}

/** A running test. Disposing of it stops everything. */
export interface PatternTest<Name extends string, Space extends string = never>
  extends AsyncDisposable {
  /** The test's space. Its access list is enforced. */
  readonly space: DID;
  /** The DID of each declared space by its name, and that of the test's own as `root`. */
  readonly spaces: Readonly<Record<Space | "root", DID>>;
  /** The participants, by name. */
  readonly participants: Readonly<Record<Name, Participant>>;
  /**
   * What served pattern code has thrown so far, each with its stack. As in production its caller is
   * not told, so each is printed too.
   */
  readonly crashes: readonly string[];
  /** Waits until all who are online have sent their writes, and have seen each other's. */
  settled(): Promise<void>;
}

/** A step that is not awaited rejects when its test ends first, which must not end the process. */
function safeToIgnore(step: () => Promise<void>): () => Promise<void> {
  return () => {
    const done = step();
    done.catch(() => {});
    return done;
  };
}

/** Starts a server, a space and its participants. It needs no permissions, except for a `store`. */
export async function startTest<Name extends string = "user", Space extends string = never>(
  options: TestOptions<Name, Space> = {},
): Promise<PatternTest<Name, Space>> {
  checkOptions(options, ["patterns", "participants", "spaces", "store", "served"], "startTest");
  const levels = Object.entries<Access>(options.participants ?? { user: "OWNER" });
  await using stack = new AsyncDisposableStack();
  const store = SqliteStore.open(options.store ?? ":memory:");
  const { patterns = [], served = Deno.args.includes("--served") } = options;
  const runtime = served ? stack.use(sameThreadRuntime(patterns)) : undefined;
  const creator = await keyOf("creator");
  const crashes: string[] = [];
  const log = ({ event, name, cause }: LogEntry) => {
    if (event !== "pattern.threw") return;
    crashes.push(`${cause}`);
    console.error("%s", `The served ${quote(name)} threw ${cause}`);
  };
  const settings = { ...DEFAULT_SETTINGS, serviceDids: new Set([creator.did]), log };
  const server = new MemoryServer({ store, settings, runtime });
  stack.defer(() => server.close());
  server.runtime?.start();
  const participants: Record<string, Participant> = {};
  const declared = new Map<string, { did: DID; level: Access }>();
  const linkChanges = new Map<string, Promise<void>>();
  for (const [name, level] of levels) {
    participants[name] = stack.use(
      await join(server, await keyOf(`participant ${name}`), {
        patterns: options.patterns,
        onLinkChange: (done) => linkChanges.set(name, done),
      }),
    );
    declared.set(name, { did: participants[name].principal, level });
  }
  const spaces = await createSpaces(server, {
    creator,
    participants: declared,
    spaces: options.spaces ?? {},
  });
  const everyone = Object.values(participants);
  await Promise.all(everyone.map((client) => client.online()));

  const owned = stack.move();
  return {
    space: spaces.root,
    spaces: spaces as Record<Space | "root", DID>,
    participants: participants as Record<Name, Participant>,
    crashes,
    settled: safeToIgnore(async () => {
      // Each one's last cut or restore may not have been awaited, and decides whether they are online.
      await Promise.all(linkChanges.values());
      const online = everyone.filter(({ connection }) => connection.state.status === "online");
      // One round each for the writes to commit, for changes and notices to arrive, and for
      // regranted spaces to load.
      for (let round = 0; round < 3; round++) {
        await Promise.all(online.map((client) => client.synced()));
      }
    }),
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

async function join(
  server: MemoryServer,
  identity: Identity,
  { patterns, onLinkChange }: {
    patterns?: readonly PatternType[];
    onLinkChange(done: Promise<void>): void;
  },
): Promise<Participant> {
  const transport = new ChannelTransport(server);
  const worker = workerOver(transport, patterns);
  const client = await RuntimeClient.connect({
    url: "ws://test",
    identity,
    worker,
    backoff: { initial: 0, max: 0 },
  });
  blobTransfers.set(client, directTransfers(server, client.principal));
  /** Resolves when the client has noticed the last cut. Until then it still says that it is online. */
  let noticed: Promise<unknown> | undefined;
  const linkChange = (change: () => Promise<void>) =>
    safeToIgnore(() => {
      const done = change();
      onLinkChange(done);
      return done;
    });
  return Object.assign(client, {
    cutLink: linkChange(async () => {
      transport.cut();
      await (noticed = firstState(client.connection, ({ status }) => status !== "online"));
    }),
    restoreLink: linkChange(async () => {
      transport.restore();
      await noticed;
      await client.online();
    }),
  });
}
