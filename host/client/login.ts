import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import { systemClock } from "../../protocol/async/clock.ts";
import { SingleFlight } from "../../protocol/async/single_flight.ts";
import { tookTooLong, withTimeout } from "../../protocol/async/with_timeout.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { ClosedError, ValidationError } from "../../protocol/errors/errors.ts";
import { claimsOf } from "../../protocol/identity/claims.ts";
import type { Login } from "../../protocol/identity/login.ts";
import { checkFunction } from "../../protocol/input/options.ts";
import type { TokenSource } from "../gate/options.ts";
import { firstLogin } from "./first_login.ts";
import "../handles/common_chunk.ts";

interface LoginOptions extends WaitOptions {
  /** Who last logged in on this device, for a client that may start without a token. */
  readonly lastLogin?: () => Promise<DID | undefined>;
}

/** As long as a gate waits for its source. */
const PATIENCE = 15_000;

/** One person's tokens, from the app's source, for both the socket and HTTP. */
export class HostLogin implements Login {
  readonly did: DID;
  /** Resolves when the source has named another person. */
  readonly replaced: Promise<ValidationError>;
  readonly #replace: (error: ValidationError) => void;
  readonly #ended: AbortController;
  readonly #flights: SingleFlight<boolean, string>;
  #token: string | undefined;

  private constructor(
    first: { token: string } | { principal: DID },
    ask: (refresh: boolean) => Promise<string>,
    ended: AbortController,
  ) {
    this.did = "token" in first ? claimsOf(first.token).principal : first.principal;
    this.#token = "token" in first ? first.token : undefined;
    ({ promise: this.replaced, resolve: this.#replace } = Promise.withResolvers<ValidationError>());
    this.#ended = ended;
    this.#flights = new SingleFlight(async (refresh) => this.#checked(await ask(refresh)));
  }

  /** Gets the first token, which says who the person is. */
  static async start(source: TokenSource, url: string, options: LoginOptions): Promise<HostLogin> {
    checkFunction(source, "token");
    const ended = new AbortController();
    const ask = async (refresh: boolean) => {
      const token = await withTimeout(async (signal) => await source({ refresh, signal, url }), {
        clock: systemClock,
        milliseconds: PATIENCE,
        late: tookTooLong("The token source"),
        signal: ended.signal,
      });
      return typeof token === "string" ? token.trim() : token;
    };
    const { lastLogin } = options;
    let asking!: Promise<string>;
    const first = await abortable(options, () => {
      asking = ask(false);
      return lastLogin
        ? firstLogin(asking, { url, lastLogin })
        : asking.then((token) => ({ token }));
    }).catch((error) => {
      ended.abort(error);
      throw error;
    });
    const login = new HostLogin(first, ask, ended);
    if ("principal" in first) asking.then((token) => login.#checked(token)).catch(() => {});
    return login;
  }

  readonly token = (refresh: boolean): Promise<string> => {
    const first = this.#token;
    this.#token = undefined;
    return first && !refresh
      ? Promise.resolve(first)
      : this.#flights.join(true) ?? this.#flights.run(refresh);
  };

  close(): void {
    this.#token = undefined;
    this.#ended.abort(new ClosedError("The client was closed"));
  }

  /** What is queued or kept belongs to the person who connected. */
  #checked(token: string): string {
    if (claimsOf(token).principal === this.did) return token;
    const error = new ValidationError(
      "The token source now names another person: sign out, and connect again",
      { code: "token" },
    );
    this.#replace(error);
    throw error;
  }
}
