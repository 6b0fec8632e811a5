import type { Backoff } from "../../protocol/async/backoff.ts";
import type { Timer } from "../../protocol/async/clock.ts";
import type { CallMessage, CreateMessage } from "../../protocol/wire/client_messages.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { type ErrorData, fromErrorData } from "../../protocol/errors/error_data.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import { homeMessage } from "../../protocol/access/genesis.ts";
import type { Outgoing } from "./outgoing.ts";

interface Request {
  /** The key that must have signed in before the request is sent. */
  readonly key: DID;
  readonly message: CreateMessage | CallMessage;
  readonly result: PromiseWithResolvers<unknown>;
  backoff?: Backoff;
  retry?: Timer;
}

/**
 * Requests to create spaces, and calls. Each is safe to repeat, so it is resent until it is
 * answered.
 */
export class Requests {
  readonly #newBackoff: () => Backoff;
  readonly #flush: () => void;
  readonly #requests = new Map<string, Request>();
  readonly #unsent = new Set<Request>();
  /** The principals whose home spaces are known to exist. */
  readonly #homes = new Set<string>();

  constructor(client: { newBackoff(): Backoff; flush(): void }) {
    this.#newBackoff = client.newBackoff;
    this.#flush = client.flush;
  }

  add(key: DID, message: Request["message"]): Promise<unknown> {
    const request = { key, message, result: Promise.withResolvers<unknown>() };
    this.#requests.set(answerId(message), request);
    this.#unsent.add(request);
    this.#flush();
    return request.result.promise;
  }

  /**
   * Creates a principal's home space ahead of an open of that space. If the creation fails, the
   * open fails too.
   */
  ensureHome(principal: DID, outgoing: Outgoing): void {
    if (this.#homes.has(principal)) return;
    outgoing.beforeOpens(homeMessage(principal));
  }

  send(isSigned: (principal: DID) => boolean, to: { readonly outgoing: Outgoing }): void {
    for (const request of this.#unsent) {
      if (!isSigned(request.key)) continue;
      this.#unsent.delete(request);
      try {
        to.outgoing.beforeOpens(request.message);
      } catch (error) {
        this.#settle(request, error as PosternError);
      }
    }
  }

  answered(id: string, { error, result }: { error?: ErrorData; result?: unknown }): void {
    const request = this.#requests.get(id);
    if (!request) return void (error || this.#homes.add(id));
    if (!error?.retriable) return this.#settle(request, error && fromErrorData(error), result);
    request.retry?.cancel();
    request.retry = (request.backoff ??= this.#newBackoff()).schedule(() => {
      this.#unsent.add(request);
      this.#flush();
    });
  }

  disconnected(): void {
    // The next connection may be to a server with another store.
    this.#homes.clear();
    for (const request of this.#requests.values()) {
      request.retry?.cancel();
      this.#unsent.add(request);
    }
  }

  /** Fails the requests of one principal, or of all. */
  fail(error: PosternError, principal?: DID): void {
    for (const request of this.#requests.values()) {
      if (!principal || request.key === principal) this.#settle(request, error);
    }
  }

  #settle(request: Request, error: PosternError | undefined, result?: unknown): void {
    request.retry?.cancel();
    this.#requests.delete(answerId(request.message));
    this.#unsent.delete(request);
    if (error) request.result.reject(error);
    else request.result.resolve(result);
  }
}

function answerId(message: Request["message"]): string {
  return message.type === "question" ? message.id : message.space;
}
