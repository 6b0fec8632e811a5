// Named Comlink calls. Errors keep their class, and waiting calls are rejected when the other side
// ends.
import { type Endpoint, expose, releaseProxy, type Remote, wrap } from "comlink";
import { WorkerError } from "../errors/errors.ts";
import { type Envelope, fromEnvelope, toEnvelope } from "./envelope.ts";

type Call = (...args: unknown[]) => Promise<Envelope<unknown>>;

/** An object whose members are all functions. */
type Functions<Calls> = Record<keyof Calls, (...args: never[]) => unknown>;

/**
 * Lets the other side call each of `calls` by its name. `beforeReply` runs just before each reply.
 */
export function exposeCalls<Calls extends Functions<Calls>>(
  calls: Calls,
  port: Endpoint,
  beforeReply?: () => void,
): void {
  const exposed = Object.entries<(...args: never[]) => unknown>(calls).map(([name, call]) => [
    name,
    (...args: never[]) => toEnvelope(() => call(...args)).finally(beforeReply),
  ]);
  expose(Object.fromEntries(exposed), port);
}

/** Makes the calls that the other side exposes. */
export class Caller<Calls extends Functions<Calls>> {
  readonly #remote: Remote<Record<keyof Calls, Call>>;
  /**
   * The proxy for each call, kept because Comlink makes a new proxy each time that a member is
   * read.
   */
  readonly #proxies = new Map<keyof Calls, Call>();
  readonly #waiting = new Set<(error: unknown) => void>();
  #ending: Error | undefined;

  constructor(port: Endpoint) {
    this.#remote = wrap(port);
  }

  call<Name extends keyof Calls>(
    name: Name,
    ...args: Parameters<Calls[Name]>
  ): Promise<Awaited<ReturnType<Calls[Name]>>> {
    if (this.#ending) return Promise.reject(this.#ending);
    let call = this.#proxies.get(name);
    if (!call) this.#proxies.set(name, call = (this.#remote as Record<keyof Calls, Call>)[name]);
    return new Promise((resolve, reject) => {
      this.#waiting.add(reject);
      call(...args).then(fromEnvelope).then(resolve as (value: unknown) => void, reject)
        .finally(() => this.#waiting.delete(reject));
    });
  }

  /** Rejects every call, now and later. Comlink alone would leave them waiting for ever. */
  stop(error: Error): void {
    if (this.#ending) return;
    this.#ending = error;
    // Until the proxy is released, Comlink's finalization registry keeps the port alive, with all
    // that it refers to.
    this.#remote[releaseProxy]();
    // So does the proxy of each call, for as long as anything refers to it.
    this.#proxies.clear();
    for (const reject of this.#waiting) reject(error);
    this.#waiting.clear();
  }
}

/**
 * The error for a page and a worker that were cached from different releases, whose calls do not
 * match.
 */
export function otherRelease(): WorkerError {
  const message = "The worker and its host come from different releases of Postern";
  return new WorkerError(message, { code: "version" });
}
