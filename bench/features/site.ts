import { createKeyFile } from "../../host/cli/connection/key_file.ts";
import { AuthGate, identityToken } from "../../host/gate/mod.ts";
import { RuntimeClient } from "../../mod.ts";
import { denoOk, serverProcess, tempFolder } from "../../tests/support/process.ts";
import type { Bench } from "./patterns.ts";

export interface Size {
  /** Rows of 100 bytes in a document, and in a piece's state. */
  readonly rows: number;
  readonly items: number;
  /** The length of the access list, and so of the history. */
  readonly members: number;
  readonly invites: number;
  readonly spaces: number;
  readonly blobBytes: number;
}

export type Site = Awaited<ReturnType<typeof startSite>>;

const times = <T>(length: number, make: (i: number) => T): T[] =>
  Array.from({ length }, (_, i) => make(i));

/** A server process with one well-filled space, and each way to reach it as its owner. */
export async function startSite(size: Size, served: boolean) {
  const stack = new AsyncDisposableStack();
  const { path } = stack.use(tempFolder());
  const flags = served ? ["--patterns", import.meta.resolve("./patterns.ts")] : [];
  const { url } = stack.use(
    await serverProcess(["--port", "0", "--store", `${path}/store.db`, ...flags]),
  );
  const identity = await createKeyFile(`${path}/key`);
  const worker = new Worker(import.meta.resolve("./worker.ts"), { type: "module" });
  const client = stack.use(await RuntimeClient.connect({ url, identity, worker }));
  const gate = stack.use(new AuthGate({ url, token: identityToken(identity) }));

  const space = await client.createSpace({
    grants: Object.fromEntries(times(size.members, (i) => [`did:example:${i}`, "READ"])),
  });
  const rows = times(size.rows, (i) => `${i}`.padEnd(97, "x"));
  const tasks = client.collection<{ rank: number }>(space, "tasks");
  const piece = await client.createPiece<typeof Bench>(space, "bench", { id: "root" });
  await piece.handlers.fill(rows);
  await client.cell(space, "note").set({ n: 0, rows });
  await Promise.all(times(size.items, (i) => tasks.add({ rank: i * 7919 % size.items })));
  await Promise.all(times(size.invites, () => client.createInvite(space)));
  await Promise.all(times(size.spaces, () => client.createSpace()));

  const env = { POSTERN_URL: url, POSTERN_IDENTITY: `${path}/key`, POSTERN_SPACE: space };
  return {
    size,
    client,
    space,
    rows,
    tasks,
    piece,
    /** `path` is under the space, unless it starts with a slash. */
    http: async (path: string, init?: RequestInit) =>
      (await gate.fetch(path.startsWith("/") ? path : `/api/spaces/${space}/${path}`, init))
        .bytes(),
    postern: (...args: string[]) => denoOk(["run", "-A", "host/cli/mod.ts", ...args], { env }),
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}
