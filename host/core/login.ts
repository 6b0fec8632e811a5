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

/** As long as a gate waits for its source. */
const PATIENCE = 15_000;

/** One person's tokens, from the app's source, for both the socket and HTTP. */
export class HostLogin implements Login {
  readonly did: DID;
  readonly #ended: AbortController;
  readonly #flights: SingleFlight<boolean, string>;
  #token: string | undefined;

  private constructor(
    first: string,
    ask: (refresh: boolean) => Promise<string>,
    ended: AbortController,
  ) {
    this.did = claimsOf(first).principal;
    this.#token = first;
    this.#ended = ended;
    this.#flights = new SingleFlight(async (refresh) => {
      const token = await ask(refresh);
      // What is queued was done by the person who connected.
      if (claimsOf(token).principal === this.did) return token;
      throw new ValidationError(
        "The token source now names another person: sign out, and connect again",
        { code: "token" },
      );
    });
  }

  /** Gets the first token, which says who the person is. */
  static async start(source: TokenSource, url: string, options: WaitOptions): Promise<HostLogin> {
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
    const first = await abortable(options, () => ask(false)).catch((error) => {
      ended.abort(error);
      throw error;
    });
    return new HostLogin(first, ask, ended);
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
}
