// A server process on a copy of the benchmark's store, and clients of it.
import { existsSync } from "node:fs";
import { type DID, Identity, RuntimeClient } from "../../mod.ts";
import { didOf, seedOf } from "../../tests/support/keys.ts";
import { serverProcess, tempFolder } from "../../tests/support/process.ts";
import { makeSpaces } from "../support/company.ts";
import { cachedFolder } from "./cache.ts";
import { idOf, issue } from "./issues.ts";

export const SIZES = { large: 200_000, small: 2_000, projects: 500, project: 400 } as const;

/** Each but `org` has the collection `issues`. The owner has made them, and the member can write. */
export interface Spaces {
  readonly large: DID;
  readonly small: DID;
  readonly org: DID;
  /** The children of `org`, which share the same issues as `large` has among them. */
  readonly projects: readonly DID[];
}

export interface Site extends Spaces, AsyncDisposable {
  /** The path of the server's SQLite file. */
  readonly store: string;
  /** A new client with a worker of its own, which holds nothing yet. */
  connect(who: "owner" | "member"): Promise<RuntimeClient>;
}

async function startServer(store: string) {
  const server = await serverProcess(["--port", "0", "--store", store]);
  return {
    async connect(who: string) {
      const identity = await Identity.fromSeed(seedOf(who));
      const client = await RuntimeClient.connect({ url: server.url, identity });
      await client.online();
      return client;
    },
    // A server that closes in order leaves the whole store in one file.
    [Symbol.asyncDispose]: async () => void await server.stop("SIGTERM"),
  };
}

async function makeStore(folder: string): Promise<void> {
  await using server = await startServer(`${folder}/store.db`);
  await using owner = await server.connect("owner");
  const grants = { [didOf("member")]: "WRITE" } as const;
  const filled = async (first: number, count: number, parent?: DID) => {
    const space = await owner.createSpace({ parent, grants });
    for (let from = first; from < first + count; from += 400) {
      await owner.transact(space, (tx) => {
        for (let n = from; n < from + 400; n++) tx.item("issues", idOf(n)).set(issue(n));
      });
    }
    return space;
  };
  const org = await owner.createSpace({ grants });
  const spaces: Spaces = {
    large: await filled(0, SIZES.large),
    small: await filled(0, SIZES.small),
    org,
    projects: await makeSpaces(
      SIZES.projects,
      (i) => filled(i * SIZES.project, SIZES.project, org),
    ),
  };
  Deno.writeTextFileSync(`${folder}/spaces.json`, JSON.stringify(spaces));
}

/** A copy starts without indexes. One at the path `kept` outlasts the run, with those that it gets. */
export async function startSite(kept?: string): Promise<Site> {
  await using stack = new AsyncDisposableStack();
  const folder = await cachedFolder(import.meta.url, makeStore);
  const store = kept ?? `${stack.use(tempFolder()).path}/store.db`;
  if (!existsSync(store)) Deno.copyFileSync(`${folder}/store.db`, store);
  const spaces: Spaces = JSON.parse(Deno.readTextFileSync(`${folder}/spaces.json`));
  const { connect } = stack.use(await startServer(store));
  const owned = stack.move();
  return { ...spaces, store, connect, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}
