import { parseDID } from "../../protocol/identity/did.ts";
import { WorkerError } from "../../protocol/errors/errors.ts";
import { baseUrl } from "../../protocol/input/socket_url.ts";
import type { StartOptions } from "../../protocol/threads/worker_messages.ts";
// Puts the default entry in the module graph, so that it is cached with the rest.
import type {} from "../../worker/main.ts";
import { type ConnectOptions, startOptions, workerPrincipals } from "./connect_options.ts";
import type { HostLogin } from "../core/login.ts";
import { failureOf } from "../bridge/worker_failure.ts";

const workersInUse = new WeakSet<Worker>();

interface Launch {
  readonly start: StartOptions;
  readonly worker: Worker;
  readonly login: HostLogin | undefined;
}

/** Checks a client's options, finds out whom it acts for, and makes or claims its worker. */
export async function prepareLaunch(options: ConnectOptions): Promise<Launch> {
  const where = startOptions(options);
  // The caller's worker is loading already, and may fail while the login is awaited.
  if (options.worker) failureOf(options.worker);
  const { identity, token } = options;
  const login = token &&
    await (await import("../core/login.ts")).HostLogin.start(token, baseUrl(where.url), options);
  const start = {
    ...where,
    identity: {
      did: login?.did ?? workerPrincipals.get(options.worker!) ??
        parseDID(identity!.did, "identity"),
      privateKey: identity?.privateKey,
    },
  };
  const worker = options.worker ??
    new Worker(new URL("../../worker/main.ts", import.meta.url), { type: "module" });
  if (workersInUse.has(worker)) {
    throw new WorkerError("Each client needs a worker of its own", { code: "used" });
  }
  workersInUse.add(worker);
  failureOf(worker);
  return { start, worker, login };
}
