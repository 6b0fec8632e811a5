// Where a run takes place: on SQLite with a controlled clock and network, or on real servers.
import { workerOver } from "../../../host/testing/in_process.ts";
import { type Live, RuntimeClient } from "../../../mod.ts";
import { ConnectionError } from "../../../protocol/errors/errors.ts";
import type { Postgres } from "../../../scripts/postgres.ts";
import type { Transport } from "../../../storage/client/transport.ts";
import { webSocketTransport } from "../../../storage/client/websocket_transport.ts";
import { identityOf, soon, startSite, when } from "../../postgres/support.ts";
import { quickTurn, turn } from "../../support/manual_clock.ts";
import { track } from "../../support/observe.ts";
import { TestDevice } from "../../support/test_device.ts";
import { World } from "../../support/world.ts";

export interface Member {
  readonly client: RuntimeClient;
  /** Drops the connection, and while `isBlocked` refuses new ones. */
  drop(): void;
  isBlocked: boolean;
  /** If it keeps its replica on a device: kills its client, and starts another that is blocked. */
  reload?(): Promise<Member>;
}

export interface Site extends AsyncDisposable {
  join(name: string): Promise<Member>;
  /** Waits for a promise, and fails if it never settles. */
  until<T>(promise: Promise<T>): Promise<T>;
  /** Waits for a state that `holds`, and fails if none comes. */
  when<State>(live: Live<State>, holds: (state: State) => boolean): Promise<void>;
  /** Crashes the server and starts it again, where a site can. */
  restart?(): void;
}

/** One seed in three has no cache, one in two has a network with delays, and one in two has devices. */
export function onSqlite(seed: number): Site {
  const world = new World({ cacheBytes: seed % 3 === 0 ? 1 : undefined }, seed);
  const { clock } = world;
  const advanceUntil = async (isDone: () => boolean) => {
    await clock.idle();
    for (let step = 1; !isDone(); step *= 1.5) {
      if (step > 30_000) throw new Error("A wait never ended");
      await clock.advance(step);
    }
  };
  async function join(name: string, on?: TestDevice, isBlocked = false): Promise<Member> {
    [world.latency, clock.turn] = [() => 0, turn];
    const { client, link, thread } = await world.join(name, {
      on,
      persist: !!on,
      backoff: { max: 200 },
      prepare: (link) => link.blocked = isBlocked,
    });
    [world.latency, clock.turn] = [() => seed % 2 * 5 * clock.random(), quickTurn];
    return {
      client,
      drop: () => link.wire.drop(),
      set isBlocked(is: boolean) {
        link.blocked = is;
      },
      reload: on && (async () => {
        thread.worker.terminate();
        await client.close({ signal: AbortSignal.abort() });
        return await join(name, on, true);
      }),
    };
  }
  return {
    join: (name) => join(name, seed % 4 < 2 ? undefined : new TestDevice(clock)),
    async until(promise) {
      const fate = track(promise);
      await advanceUntil(() => fate.status !== "waiting");
      return await promise;
    },
    when: (live, holds) => advanceUntil(() => holds(live.state)),
    restart() {
      world.crash();
      world.start();
    },
    [Symbol.asyncDispose]: () => world[Symbol.asyncDispose](),
  };
}

/** Two servers behind a router, on a new database. One seed in three has no cache. */
export async function onPostgres(postgres: Postgres, seed: number): Promise<Site> {
  const stack = new AsyncDisposableStack();
  const { url } = stack.use(
    await startSite(postgres, 2, { cacheBytes: seed % 3 === 0 ? 1 : undefined }),
  );
  return {
    async join(name) {
      const real = webSocketTransport(url.replace("http", "ws"));
      const line = { isBlocked: false, drop() {} };
      const transport: Transport = {
        ...real,
        dial(events) {
          const error = new ConnectionError("The line was cut", { retriable: true });
          line.drop = () => events.closed(error);
          if (!line.isBlocked) return real.dial(events);
          queueMicrotask(line.drop);
          return { send() {}, close() {} };
        },
      };
      const client = await RuntimeClient.connect({
        url,
        identity: await identityOf(name),
        worker: workerOver(transport),
        backoff: { initial: 5, max: 20 },
      });
      client.addEventListener("writefailed", () => {});
      stack.defer(() => client.close({ signal: AbortSignal.abort() }).catch(() => {}));
      return Object.assign(line, { client });
    },
    until: soon,
    when: async (live, holds) => void await when(live, holds),
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}
