import { createRemoteJWKSet, customFetch } from "jose/jwks/remote";
import { compactVerify } from "jose/jws/compact/verify";
import { jwtVerify } from "jose/jwt/verify";
import { type Clock, systemClock } from "../../protocol/async/clock.ts";
import { withTimeout } from "../../protocol/async/with_timeout.ts";
import {
  AuthorizationError,
  ConnectionError,
  messageOf,
  PosternError,
  quote,
} from "../../protocol/errors/errors.ts";
import { claimsOf } from "../../protocol/identity/claims.ts";
import type { Bearer } from "../server/http/tokens.ts";
import { isLoopback } from "./origins.ts";
import type { Settings } from "./settings.ts";

/** An OpenID provider whose tokens the server takes. */
export interface Issuer {
  /** Exactly as its tokens give it in `iss`. */
  readonly issuer: string;
  /** What its tokens for this app have in `aud`. */
  readonly audience: string;
}

/** Only those with a public key, so that nobody can sign with what the issuer has published. */
const ALGORITHMS = [
  "RS256",
  "RS384",
  "RS512",
  "PS256",
  "PS384",
  "PS512",
  "ES256",
  "ES384",
  "ES512",
  "EdDSA",
  "Ed25519",
];
/** How far the issuer's clock may differ from ours, in seconds. */
const TOLERANCE = 5;
const TIMEOUT = 5_000;
/** The least time between two requests for an issuer's keys. */
const PAUSE = 2_000;
const PAUSED = new Error("it failed a moment ago");

type Keys = ReturnType<typeof createRemoteJWKSet>;
type Header = Parameters<Keys>[0];
type Fetch = (url: string, init: RequestInit) => Promise<Response>;

function refusal(message: string, retriable = false): AuthorizationError {
  return new AuthorizationError(message, { code: "token", retriable });
}

/** Whether what is fetched from a URL can be trusted to come from its host. */
export function isSecureUrl(text: string): boolean {
  const url = URL.parse(text);
  return url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url.hostname));
}

/** Checks the tokens of logins against their issuers' published keys. */
export class Logins {
  readonly #issuers: readonly Issuer[];
  readonly #clock: Clock;
  readonly #log: Settings["log"];
  readonly #keys = new Map<string, Promise<Keys>>();
  readonly #failedAt = new Map<string, number>();

  constructor(issuers: readonly Issuer[], clock: Clock, log: Settings["log"]) {
    this.#issuers = issuers;
    this.#clock = clock;
    this.#log = log;
  }

  /** Rejects retriably if a later token, or the same one later, may pass. */
  async verify(token: string): Promise<Bearer> {
    let claims;
    try {
      claims = claimsOf(token);
    } catch (error) {
      throw refusal(messageOf(error));
    }
    const { issuer, principal } = claims;
    const audience = this.#issuers.filter((known) => known.issuer === issuer).map((known) =>
      known.audience
    );
    if (audience.length === 0) {
      const loosely = (url: string) => url.toLowerCase().replace(/^https?:\/\/|\/+$/g, "");
      const near = this.#issuers.find((known) => loosely(known.issuer) === loosely(issuer));
      const hint = near ? `: it must match ${quote(near.issuer)} exactly` : "";
      throw refusal(`The token's issuer, ${quote(issuer)}, is not one of this server's${hint}`);
    }
    try {
      const { payload } = await jwtVerify(
        token,
        (header) => this.#key(issuer, header, token),
        {
          issuer,
          audience,
          algorithms: ALGORITHMS,
          requiredClaims: ["exp"],
          clockTolerance: TOLERANCE,
          currentDate: new Date(this.#clock.now()),
        },
      );
      return { principal, expiresAt: (payload.exp! + TOLERANCE) * 1000 };
    } catch (error) {
      if (error instanceof PosternError) throw error;
      const { code, claim, payload } = error as {
        code?: string;
        claim?: string;
        payload?: { aud?: unknown };
      };
      if (code === "ERR_JWT_EXPIRED") throw refusal("The token has expired", true);
      if (claim === "aud" && payload?.aud) {
        throw refusal(
          `The token's audience, ` +
            `${[payload.aud].flat().slice(0, 4).map(quote).join(" or ")}, is not this server's`,
        );
      }
      throw refusal(`The token is not valid: ${messageOf(error)}`, claim === "nbf");
    }
  }

  async #key(issuer: string, header: Header, token: string): Promise<CryptoKey> {
    // An issuer that is failing is not asked again for each request that reaches us.
    const ask: Fetch = (url, init) =>
      Math.abs(this.#clock.now() - (this.#failedAt.get(issuer) ?? -Infinity)) < PAUSE
        ? Promise.reject(PAUSED)
        : fetch(url, init);
    const keys = this.#keys.get(issuer) ?? discover(issuer, ask);
    this.#keys.set(issuer, keys);
    let key;
    try {
      const published = await keys;
      key = await signerOf(token, header, published);
      // A key that was just rotated in is fetched once the pause between fetches is over.
      if (!key && !published.coolingDown) {
        await published.reload();
        key = await signerOf(token, header, published);
      }
    } catch (error) {
      if (error !== PAUSED) {
        this.#failedAt.set(issuer, this.#clock.now());
        this.#log({ event: "issuer.failed", issuer, cause: messageOf(error) });
      }
      // Its keys may have moved. Those that we have are kept for as long as they are fresh.
      if (this.#keys.get(issuer) === keys && !await keys.then(({ fresh }) => fresh, () => false)) {
        this.#keys.delete(issuer);
      }
      throw new ConnectionError("The server can't get the keys of the token's issuer", {
        code: "issuer",
        retriable: true,
      });
    }
    if (key) return key;
    throw refusal("The token is signed with a key that its issuer has not published", true);
  }
}

/** The key that a token names. If it names none, or several, the one that its signature fits. */
async function signerOf(token: string, header: Header, keys: Keys): Promise<CryptoKey | undefined> {
  let candidates: Iterable<CryptoKey> | AsyncIterable<CryptoKey>;
  try {
    const key = await keys(header);
    if (header?.kid !== undefined) return key;
    candidates = [key];
  } catch (error) {
    const { code } = error as { code?: string };
    if (code === "ERR_JWKS_NO_MATCHING_KEY") return undefined;
    if (code !== "ERR_JWKS_MULTIPLE_MATCHING_KEYS") throw error;
    candidates = error as AsyncIterable<CryptoKey>;
  }
  for await (const key of candidates) {
    if (await compactVerify(token, key).then(() => true, () => false)) return key;
  }
}

/** OpenID Connect Discovery 1.0, sections 4.1 and 4.3. */
async function discover(issuer: string, ask: Fetch): Promise<Keys> {
  const configuration = `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
  const text = await withTimeout(async (signal) => {
    const response = await ask(configuration, { signal, redirect: "error" });
    const text = await response.text();
    if (!response.ok) throw new Error(`its configuration answered ${response.status}`);
    return text;
  }, {
    clock: systemClock,
    milliseconds: TIMEOUT,
    late: () => new Error(`it did not answer within ${TIMEOUT} ms`),
  });
  const { issuer: named, jwks_uri: url } = JSON.parse(text);
  if (named !== issuer) throw new Error(`its configuration names the issuer ${quote(named)}`);
  if (!isSecureUrl(url)) throw new Error("its jwks_uri is not an https: URL");
  return createRemoteJWKSet(new URL(url), {
    timeoutDuration: TIMEOUT,
    cooldownDuration: PAUSE,
    [customFetch]: ask,
  });
}
