import type { RequestListener } from "node:http";
import { Counter, Gauge, Histogram, Registry } from "@prometheus-io/client";
import { memoryUsage } from "node:process";
import type { MemoryServer } from "../../storage/server/memory_server.ts";
import type { LogEntry, Settings } from "../../storage/endpoint/settings.ts";
import type { Store } from "../../storage/server/store/store.ts";
import { wrapStore } from "../../storage/server/store/wrap_store.ts";

/** A server's figures, in Prometheus's format. No label names a space or a principal. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #events = new Counter({
    name: "postern_events_total",
    help: "Log entries, by event",
    labelNames: ["event"],
    registers: [this.#registry],
  });
  readonly #storeCalls = new Histogram({
    name: "postern_store_call_seconds",
    help: "How long calls to the store take",
    labelNames: ["call"],
    buckets: [0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5],
    registers: [this.#registry],
  });

  /** `settings`, with each log entry counted. */
  counting(settings: Settings): Settings {
    const log = (entry: LogEntry) => {
      this.#events.inc({ event: entry.event });
      settings.log(entry);
    };
    return { ...settings, log };
  }

  /** `store`, with each call timed. */
  timing(store: Store): Store {
    return wrapStore(store, {
      around: (perform, call) => {
        const stop = this.#storeCalls.startTimer({ call });
        return perform().finally(stop);
      },
      close: () => store.close(),
    });
  }

  /** Answers `GET /metrics`. */
  routeFor(server: MemoryServer): RequestListener {
    const registers = [this.#registry];
    const gauge = (name: string, help: string, read: () => number) =>
      new Gauge({
        name,
        help,
        registers,
        collect() {
          this.set(read());
        },
      });
    gauge("postern_connections", "Open connections", () => server.stats.connections);
    gauge(
      "postern_sessions",
      "Open sessions, and refused ones that wait for a grant",
      () => server.stats.sessions,
    );
    gauge("postern_watches", "Watched documents", () => server.stats.watches);
    gauge(
      "postern_cache_bytes",
      "Memory for recently used documents",
      () => server.stats.cacheBytes,
    );
    gauge("process_resident_memory_bytes", "Resident memory", () => memoryUsage().rss);
    new Counter({
      name: "postern_commits_total",
      help: "Answered commits, by outcome",
      labelNames: ["outcome"],
      registers,
      collect() {
        this.reset();
        for (const [outcome, count] of Object.entries(server.context.commits)) {
          this.inc({ outcome }, count);
        }
      },
    });
    return async (request, response) => {
      if (request.url?.split("?")[0] !== "/metrics") return void response.writeHead(404).end();
      const text = await this.#registry.metrics();
      response.writeHead(200, { "content-type": this.#registry.contentType }).end(text);
    };
  }
}
