import { SingleFlight } from "../../protocol/async/single_flight.ts";
import { tookTooLong, withTimeout } from "../../protocol/async/with_timeout.ts";
import {
  ConnectionError,
  messageOf,
  PosternError,
  ValidationError,
} from "../../protocol/errors/errors.ts";
import { httpErrorOf } from "./http_error.ts";
import type { GateSettings, TokenSource } from "./options.ts";

/** One token. Each refresh makes a new object, even if its text is the same. */
export interface Token {
  readonly header: string;
}

export function unreachable(url: string, cause: unknown): PosternError {
  if (cause instanceof PosternError) return cause;
  const message = `No answer from ${new URL(url).host}: ${messageOf(cause)}`;
  return Object.assign(new ConnectionError(message, { code: "unreachable", retriable: true }), {
    cause,
  });
}

/**
 * All that a gate knows of one server and one user. A change of either replaces the whole epoch, so
 * work that is still in flight can only write to an epoch that nobody reads any more.
 */
export class Epoch {
  /** The server's base URL. It changes only to a fallback, and the token is then dropped. */
  url: string;
  readonly source: TokenSource;
  token: Token | undefined;
  readonly ended = new AbortController();
  readonly #settings: GateSettings;
  readonly #flights = new SingleFlight((job: "connect" | "probe" | "refresh") => this.#run(job));
  readonly #settled: (error: unknown) => void;
  readonly #refreshFirst: boolean;

  /** `settled` hears the end of each connect: its error, or `undefined`. */
  constructor(
    settings: GateSettings,
    { url, source, refresh = false }: { url: string; source: TokenSource; refresh?: boolean },
    settled: (error: unknown) => void,
  ) {
    this.#settings = settings;
    this.url = url;
    this.source = source;
    this.#refreshFirst = refresh;
    this.#settled = settled;
  }

  /** What a request has to wait for, if anything. After a failure, that is a new attempt. */
  get pending(): Promise<void> | undefined {
    return this.token ? this.#flights.join("refresh") : this.#flights.run("connect");
  }

  probe(): Promise<void> {
    return this.#flights.run("probe");
  }

  /** Replaces a token that was refused, unless that has happened already. */
  async refresh(refused: Token): Promise<void> {
    if (this.token === refused) await this.#flights.run("refresh");
  }

  /** Runs `job` until the timeout, or the end of the epoch. */
  watched<T>(what: string, job: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { clock, timeout: milliseconds } = this.#settings;
    const { signal } = this.ended;
    return withTimeout(job, { clock, milliseconds, late: tookTooLong(what), signal });
  }

  #run(job: "connect" | "probe" | "refresh"): Promise<void> {
    if (job === "probe") return this.#probeAll();
    if (job === "refresh") {
      return this.watched("Refreshing the token", (signal) => this.#obtain(true, signal));
    }
    const attempt = this.watched("Connecting", async (signal) => {
      await this.probe();
      await this.#obtain(this.#refreshFirst, signal);
    });
    // Report a step later, when `#flights` has dropped this attempt, so that a listener can start
    // another.
    attempt.then(() => undefined, (error) => error).then((error) =>
      this.ended.signal.aborted || this.#settled(error)
    );
    return attempt;
  }

  async #obtain(refresh: boolean, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const { url } = this;
    const given = await this.source({ refresh, signal, url });
    signal.throwIfAborted();
    // A probe moved to a fallback meanwhile, which must not see this server's token.
    if (url !== this.url) return this.#obtain(false, signal);
    const token = typeof given === "string" ? given.trim() : "";
    // The message does not show the value, which may be a secret even though it is malformed.
    if (!/^[!-~]+$/.test(token)) {
      throw new ValidationError("The token source must return a token: a string without spaces", {
        code: "token",
      });
    }
    this.token = { header: `Bearer ${token}` };
  }

  async #probeAll(): Promise<void> {
    const { healthPath, fallbackUrls, fetch } = this.#settings;
    if (healthPath === null) return;
    let failure: unknown;
    for (const url of new Set([this.url, ...fallbackUrls])) {
      try {
        await this.watched("The health probe", async (signal) => {
          const response = await fetch(url + healthPath, { signal });
          if (!response.ok) throw await httpErrorOf(response);
          await response.arrayBuffer();
        });
        // A token is for the server that it came from.
        if (url !== this.url) [this.url, this.token] = [url, undefined];
        return;
      } catch (error) {
        failure ??= unreachable(url, error);
      }
    }
    throw failure;
  }
}
