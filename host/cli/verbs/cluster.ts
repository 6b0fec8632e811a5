import type { Command } from "commander";
import { badInput } from "../terminal/exit.ts";
import { readKeyFile } from "../connection/key_file.ts";
import { loadServer } from "./load_server.ts";
import { dataVerb, repeated, setting, wholeNumber } from "../arguments/options.ts";
import { printResult } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { type MetricsFlags, metricsOption, stopSignal } from "./serve.ts";

interface RouterFlags extends MetricsFlags {
  readonly serverKey?: string;
  readonly server?: string[];
  readonly identity?: string;
  readonly hostname?: string;
  readonly host?: string[];
  readonly port?: number;
  readonly json?: boolean;
}

export function addClusterVerbs(program: Command): void {
  dataVerb(program, "router", {
    summary: "relay clients to the servers that share a PostgreSQL store",
    examples: [
      "router --identity router.key --server http://10.0.0.1:8787 --server-key did:key:z6Mk…",
    ],
  })
    .option("--server <url>", "a server to ask first, which names the rest; repeatable", repeated)
    .addOption(setting("-i, --identity <file>", "its key file, whose DID the servers were given"))
    .option("--server-key <did>", "the key that servers must prove, which each prints at its start")
    .option("--hostname <host>", "the address to listen on, by default 127.0.0.1")
    .option("--port <port>", "by default 8787; 0 picks a free one", wholeNumber)
    .option("--host <host>", "a host that clients dial, if not that address; repeatable", repeated)
    .option("--metrics-port <port>", "serve Prometheus metrics on this port", wholeNumber)
    .option("--metrics-hostname <host>", "their address, by default 127.0.0.1")
    .action(async (flags: RouterFlags) => {
      const { server: servers = [], identity: file, serverKey, hostname, port } = flags;
      if (!file) {
        throw badInput('Name the router\'s key file with --identity: "postern id new" makes one');
      }
      const { route } = await loadServer();
      await using router = await route({
        servers,
        identity: await readKeyFile(file),
        hostname,
        port,
        hosts: flags.host,
        serverKey,
        metrics: metricsOption(flags),
      });
      const stopped = stopSignal();
      const { url, metricsUrl } = router;
      const metrics = metricsUrl ? [`Its metrics are at ${metricsUrl}`] : [];
      printResult({ url, metricsUrl }, [`The router is listening on ${url}`, ...metrics], flags);
      await stopped;
    });

  dataVerb(program, "migrate <file>", {
    summary: "copy a SQLite store into an empty PostgreSQL database",
    examples: ["migrate postern.db --store postgres://postern@db.example/postern"],
  })
    .addOption(setting("--store <url>", "the PostgreSQL database"))
    .action(async (file: string, { store, json }: { store?: string; json?: boolean }) => {
      if (!store || /\.[cm]?[jt]sx?$/i.test(file)) {
        throw badInput(
          "This copies a SQLite file to the PostgreSQL database that --store names. " +
            'To migrate data to a module\'s schemas, use "postern schema migrate"',
        );
      }
      const { migrateStore } = await loadServer();
      const rows = await withProgress(
        "Copying",
        (onProgress) => migrateStore(file, store, { onProgress }),
      );
      printResult(rows, [
        `Copied ${rows.spaces} spaces, ${rows.documents} documents and ${rows.blobs} blobs`,
      ], { json });
    });

  dataVerb(program, "restored", {
    summary: "say that a PostgreSQL store was restored with PostgreSQL's own tools",
    examples: ["restored --store postgres://postern@db.example/postern"],
  })
    .addOption(setting("--store <url>", "the PostgreSQL database").makeOptionMandatory())
    .option("--confirm", "trust the restored access lists at once")
    .action(async (flags: { store: string; confirm?: boolean; json?: boolean }) => {
      await (await loadServer()).noteRestore(flags.store, flags);
      const line = flags.confirm
        ? "The restored access lists apply."
        : 'Only service DIDs are admitted, until "postern restore --confirm".';
      printResult({ lists: flags.confirm ? "confirmed" : "unconfirmed" }, [line], flags);
    });
}
