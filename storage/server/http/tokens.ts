import { Buffer } from "node:buffer";
import { createHmac, timingSafeEqual } from "node:crypto";
import type { DID } from "../../../protocol/identity/did.ts";
import { AuthorizationError, ValidationError } from "../../../protocol/errors/errors.ts";
import { tokenStatement } from "../../../protocol/identity/statements.ts";
import type { Context } from "../rounds/context.ts";
import { checkKey } from "../../endpoint/signature.ts";
import { hostMismatch, type Hosts } from "../../endpoint/hosts.ts";

export interface Bearer {
  readonly principal: DID;
  /** The service DID whose token it is, if that acts for `principal`. */
  readonly via?: DID;
  readonly expiresAt: number;
}

export interface Proof {
  readonly principal: DID;
  readonly challenge: string;
  readonly host: string | undefined;
  readonly signature: string;
}

/** How long a ticket can open its stream. It is short, since a proxy may log the URL that holds it. */
export const TICKET_LIFETIME = 10_000;

/** How many good tokens are remembered. Checking a seal takes a tenth of a small request's time. */
const MAX_VERIFIED = 1_024;

/** Challenges, bearer tokens and tickets. Each is its own record, sealed with a key that only the server has. */
export class Tokens {
  readonly #context: Context;
  readonly #ownKey: string;
  readonly #sharedKey: string;
  /** The challenges that have been signed, with their expiry, oldest first. */
  readonly #used = new Map<string, number>();
  readonly #verified = new Map<string, Bearer>();

  constructor(context: Context) {
    this.#context = context;
    // Only this process knows which of its challenges were used, but any server can take a token.
    this.#ownKey = context.clock.token(32);
    this.#sharedKey = context.store.facts.secret ?? this.#ownKey;
  }

  challenge(): string {
    const { clock, settings } = this.#context;
    return this.#seal("challenge", clock.token(12), settings.timing.challenge);
  }

  /** Trades a signed challenge, once, for a token that names the principal and nothing else. */
  issue({ principal, challenge, host, signature }: Proof, hosts: Hosts): string {
    const { audience, clock, settings } = this.#context;
    const opened = this.#open("challenge", challenge);
    if (!opened || this.#used.has(opened.subject)) {
      throw new AuthorizationError("The challenge has expired or was used", {
        code: "challenge",
        retriable: true,
      });
    }
    const cause = hostMismatch(hosts, host);
    if (cause) {
      settings.log({ event: "key.refused", principal, cause });
      throw new ValidationError(cause, { code: "host" });
    }
    const error = checkKey(settings, principal, {
      statement: tokenStatement(principal, { audience, challenge, host: host! }),
      signature,
    });
    if (error) throw error;
    for (const [used, expiresAt] of this.#used) {
      if (expiresAt > clock.now()) break;
      this.#used.delete(used);
    }
    this.#used.set(opened.subject, opened.expiresAt);
    return this.#seal("token", principal, settings.timing.lease);
  }

  verify(token = ""): Bearer {
    const known = this.#verified.get(token);
    if (known && known.expiresAt > this.#context.clock.now()) return known;
    const opened = this.#open("token", token);
    if (opened) {
      const bearer = { principal: opened.subject as DID, expiresAt: opened.expiresAt };
      if (this.#verified.size >= MAX_VERIFIED) this.#verified.clear();
      this.#verified.set(token, bearer);
      return bearer;
    }
    const message = token
      ? "The token has expired, or is not this server's"
      : "A bearer token is needed";
    throw new AuthorizationError(message, { code: "unauthenticated", retriable: true });
  }

  /** Stands in for a bearer's token in the URL of one stream, and is good for nothing else. */
  ticket({ principal, via, expiresAt }: Bearer, stream: string): string {
    return this.#seal(
      `ticket ${stream}`,
      `${principal},${expiresAt},${via ?? ""}`,
      TICKET_LIFETIME,
    );
  }

  verifyTicket(ticket: string, stream: string): Bearer {
    const [principal, end, via] = this.#open(`ticket ${stream}`, ticket)?.subject.split(",") ?? [];
    const expiresAt = Number(end);
    if (expiresAt > this.#context.clock.now()) {
      return { principal: principal as DID, via: via as DID || undefined, expiresAt };
    }
    throw new AuthorizationError("The ticket has expired, or is not this stream's", {
      code: "unauthenticated",
      retriable: true,
    });
  }

  #mac(purpose: string, payload: string): string {
    const key = purpose === "challenge" ? this.#ownKey : this.#sharedKey;
    return createHmac("sha256", key).update(`${purpose} ${payload}`).digest(
      "base64url",
    );
  }

  #seal(purpose: string, subject: string, lifetime: number): string {
    const payload = Buffer.from(`${this.#context.clock.now() + lifetime} ${subject}`).toString(
      "base64url",
    );
    return `${payload}.${this.#mac(purpose, payload)}`;
  }

  #open(purpose: string, sealed: string): { subject: string; expiresAt: number } | undefined {
    const [payload] = sealed.split(".", 1);
    const [given, expected] = [sealed, `${payload}.${this.#mac(purpose, payload)}`].map((text) =>
      Buffer.from(text)
    );
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) return undefined;
    const [expiry, subject] = Buffer.from(payload, "base64url").toString().split(" ");
    return Number(expiry) > this.#context.clock.now()
      ? { subject, expiresAt: Number(expiry) }
      : undefined;
  }
}
