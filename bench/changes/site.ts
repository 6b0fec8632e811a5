// A server in a process of its own, and one owner's clients and HTTP token.
import { type DID, Identity, RuntimeClient } from "../../mod.ts";
import { type Postgres, startPostgres } from "../../scripts/postgres.ts";
import { signIn } from "../../tests/postgres/support.ts";
import { seedOf } from "../../tests/support/keys.ts";
import { serverProcess, tempFolder } from "../../tests/support/process.ts";

export interface Site extends AsyncDisposable {
  readonly writer: RuntimeClient;
  readonly follower: RuntimeClient;
  /** Opens the feed of a space over HTTP. */
  stream(space: DID): Promise<Response>;
}

/** Starts servers, each on an empty store of its own, and stops them when it is disposed of. */
export class Servers extends AsyncDisposableStack {
  readonly #kind: string;
  #postgres: Postgres | undefined;

  constructor(kind: string) {
    super();
    this.#kind = kind;
  }

  /** Returns the URL of a server that runs the code of `checkout`, by default this one. */
  async start(checkout?: string): Promise<string> {
    const store = this.#kind === "postgres"
      ? await (this.#postgres ??= this.use(await startPostgres())).newDatabase()
      : `${this.use(tempFolder()).path}/store.db`;
    const args = ["--port", "0", "--store", store, "--limit", "requestsPerSecond=10000000"];
    return this.use(await serverProcess(args, [], checkout)).url;
  }
}

export async function startSite(kind: string): Promise<Site> {
  await using stack = new AsyncDisposableStack();
  const url = await stack.use(new Servers(kind)).start();
  const identity = await Identity.fromSeed(seedOf("owner"));
  const connect = async () => stack.use(await RuntimeClient.connect({ url, identity }));
  const [writer, follower, caller] = [await connect(), await connect(), await signIn(url, "owner")];
  const owned = stack.move();
  return {
    writer,
    follower,
    stream: (space) => caller.fetch(`/api/spaces/${space}/changes/events`),
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

/** Makes `count` writes, with `width` of them in flight, and returns how many that was a second. */
export async function writeRate(
  { count, width }: { count: number; width: number },
  write: (lane: number) => Promise<unknown>,
): Promise<number> {
  const began = performance.now();
  await Promise.all(Array.from({ length: width }, async (_, lane) => {
    for (let left = count / width; left > 0; left--) await write(lane);
  }));
  return 1000 * count / (performance.now() - began);
}

/** The median, with the 10th to the 90th percentile in brackets. */
export function spread(samples: readonly number[]): string {
  const sorted = samples.toSorted((a, b) => a - b);
  const [low, median, high] = [0.1, 0.5, 0.9].map((share) =>
    sorted[Math.round(share * (sorted.length - 1))]
      .toLocaleString("en", { maximumSignificantDigits: 3 })
  );
  return `${median} (${low}–${high})`;
}
