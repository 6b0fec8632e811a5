import { type Clock, systemClock } from "../../protocol/async/clock.ts";
import { quote, ValidationError } from "../../protocol/errors/errors.ts";
import { checkFunction, checkOptions } from "../../protocol/input/options.ts";
import { baseUrl } from "../../protocol/input/socket_url.ts";
import { TOKEN_PATH } from "../../protocol/identity/statements.ts";

/**
 * Gives a bearer token for the server at `url`. `refresh` means that the last token was refused.
 */
export type TokenSource = (
  request: { readonly refresh: boolean; readonly signal: AbortSignal; readonly url: string },
) => string | Promise<string>;

/** Which API to reach, and how. Times are in milliseconds. */
export interface GateOptions {
  /** The API's base URL. Paths are added to its end. */
  readonly url: string | URL;
  /** Where tokens come from. */
  readonly token: TokenSource;
  /**
   * URLs to try in order when `url` fails its health probe. The first that passes replaces `url`.
   */
  readonly fallbackUrls?: readonly string[];
  /** Default `"/health"`. With `null` there is no probe. */
  readonly healthPath?: string | null;
  /**
   * Paths that are requested at once, without a token. By default the health path and
   * `"/api/auth/session-token"`.
   */
  readonly exemptPaths?: readonly string[];
  /** The longest that a connect, a probe or a refresh may take, bodies included. Default 15,000. */
  readonly timeout?: number;
  /** The waits before further attempts, when `connect()` fails. Default `[1000, 3000, 9000]`. */
  readonly bootRetries?: readonly number[];
  /** An event stream that is silent for this long is opened again. Default 60,000. */
  readonly streamSilence?: number;
  /** Default `globalThis.fetch`. */
  readonly fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** @ignore For Postern's own tests. */
  readonly clock?: Clock;
}

export type GateSettings = Required<Omit<GateOptions, "url" | "token">>;

export function gateSettings(options: GateOptions): GateSettings {
  const known =
    "url token fallbackUrls healthPath exemptPaths timeout bootRetries streamSilence fetch clock";
  checkOptions(options ?? null, known.split(" "), "AuthGate");
  checkFunction(options.token, "token");
  const {
    healthPath = "/health",
    timeout = 15_000,
    bootRetries = [1_000, 3_000, 9_000],
    streamSilence = 60_000,
  } = options;
  for (const time of [timeout, streamSilence, ...bootRetries]) {
    if (time >= 0 && time < 2 ** 31) continue;
    throw new ValidationError(`A gate's times are milliseconds: got ${quote(time)}`, {
      code: "option",
    });
  }
  return {
    healthPath,
    timeout,
    bootRetries,
    streamSilence,
    fallbackUrls: (options.fallbackUrls ?? []).map(baseUrl),
    exemptPaths: options.exemptPaths ?? [healthPath ?? TOKEN_PATH, TOKEN_PATH],
    fetch: options.fetch ?? ((url, init) => fetch(url, init)),
    clock: options.clock ?? systemClock,
  };
}
