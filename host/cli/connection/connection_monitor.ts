import { setTimeout as delay } from "node:timers/promises";
import {
  AuthorizationError,
  ConnectionError,
  messageOf,
  PosternError,
} from "../../../protocol/errors/errors.ts";
import type { LinkStatus } from "../../../protocol/wire/connection_status.ts";
import { healthCheck } from "../../controller/health_check.ts";
import { say } from "../terminal/output.ts";

/** What a verb does with its connection. Only one that watches outlasts a server that has gone. */
export type Intent = "read" | "write" | "watch";

/** Milliseconds between health checks of a server that is well, but that the connection has not regained. */
const PROBE_PERIOD = 1_000;
/** Milliseconds for which a token may be refused: long enough for a server to fetch a rotated key. */
const TOKEN_PATIENCE = 5_000;

/**
 * Decides when a server is unreachable, and says why the command is waiting until then. It goes by
 * the connection's own events and never by how long a sync takes.
 */
export class ConnectionMonitor {
  readonly #url: string;
  readonly #intent: Intent;
  readonly #lost = Promise.withResolvers<never>();
  readonly #stopped = new AbortController();
  /** Ends when the connection is back. */
  #outage: AbortController | undefined;
  #cameUp = false;
  /** Ends when the connection is back, if a token has been refused. */
  #refusal: AbortController | undefined;

  constructor(url: string, intent: Intent) {
    this.#url = url;
    this.#intent = intent;
  }

  /** Rejects with a `ConnectionError` once the server is unreachable, or with the refusal of a token. */
  get lost(): Promise<never> {
    return this.#lost.promise;
  }

  /** Fires on `stop`. */
  get signal(): AbortSignal {
    return this.#stopped.signal;
  }

  readonly onStatus = ({ status, error }: LinkStatus): void => {
    if (status === "offline") return this.#offline(error);
    if (status !== "online") return;
    this.#cameUp = true;
    this.#refusal?.abort();
    this.#refusal = undefined;
    if (this.#outage) say("Connected again.");
    this.#outage?.abort();
    this.#outage = undefined;
    if (error) say(`Waiting for the server: ${error.message}`);
  };

  stop(): void {
    this.#refusal?.abort();
    this.#outage?.abort();
    this.#stopped.abort();
  }

  #offline(error: unknown): void {
    if (error instanceof PosternError && error.code === "token") return this.#refused(error);
    const ridesOut = this.#intent === "watch" && this.#cameUp;
    // A server that the heartbeat found silent would not answer a probe either.
    const hopeless = error instanceof ConnectionError && (!this.#cameUp || error.code === "silent");
    if (hopeless && !ridesOut) return this.#giveUp(error);
    if (this.#outage) return;
    say(`Offline, and trying again: ${messageOf(error)}`);
    const { signal } = this.#outage = new AbortController();
    if (!ridesOut) this.#probe(signal).catch((error) => signal.aborted || this.#giveUp(error));
  }

  #refused(error: PosternError): void {
    const { signal } = this.#refusal ??= new AbortController();
    delay(error.retriable ? TOKEN_PATIENCE : 0, undefined, { signal }).then(
      () => this.#lost.reject(new AuthorizationError(error.message, { code: "token" })),
      () => {/* a later token was taken */},
    );
  }

  async #probe(signal: AbortSignal): Promise<never> {
    while (true) {
      await healthCheck(this.#url, { signal });
      await delay(PROBE_PERIOD, undefined, { signal });
    }
  }

  #giveUp(cause: unknown): void {
    const inFlight = this.#intent === "write" && this.#cameUp;
    const code = cause instanceof ConnectionError && cause.code === "host" ? "host" : "unreachable";
    const fields = { code, ...inFlight && { outcome: "unknown" as const } };
    this.#lost.reject(new ConnectionError(messageOf(cause), fields));
  }
}
