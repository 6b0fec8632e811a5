import { Buffer } from "node:buffer";
import { createHmac, timingSafeEqual } from "node:crypto";
import type { DID } from "../../../protocol/identity/did.ts";
import { AuthorizationError } from "../../../protocol/errors/errors.ts";
import { tokenStatement } from "../../../protocol/identity/statements.ts";
import type { Context } from "../rounds/context.ts";
import { checkKey } from "../../endpoint/signature.ts";

export interface Bearer {
  readonly principal: DID;
  readonly expiresAt: number;
}

/** Challenges and bearer tokens. Each is its own record, sealed with a key that only the server has. */
export class Tokens {
  readonly #context: Context;
  readonly #keys: Record<string, string>;
  /** The challenges that have been signed, with their expiry, oldest first. */
  readonly #used = new Map<string, number>();

  constructor(context: Context) {
    this.#context = context;
    const own = context.clock.token(32);
    // Only this process knows which of its challenges were used, but any server can take a token.
    this.#keys = { challenge: own, token: context.store.facts.secret ?? own };
  }

  challenge(): string {
    const { clock, settings } = this.#context;
    return this.#seal("challenge", clock.token(12), settings.timing.challenge);
  }

  /** Trades a signed challenge, once, for a token that names the principal and nothing else. */
  issue(
    { principal, challenge, signature }: { principal: DID; challenge: string; signature: string },
  ): string {
    const { audience, clock, settings } = this.#context;
    const opened = this.#open("challenge", challenge);
    if (!opened || this.#used.has(opened.subject)) {
      throw new AuthorizationError("The challenge has expired or was used", {
        code: "challenge",
        retriable: true,
      });
    }
    const error = checkKey(settings, principal, {
      statement: tokenStatement(principal, audience, challenge),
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

  verify(token: string | undefined): Bearer {
    const opened = this.#open("token", token ?? "");
    if (opened) return { principal: opened.subject as DID, expiresAt: opened.expiresAt };
    const message = token
      ? "The token has expired, or is not this server's"
      : "A bearer token is needed";
    throw new AuthorizationError(message, { code: "unauthenticated", retriable: true });
  }

  #mac(purpose: string, payload: string): string {
    return createHmac("sha256", this.#keys[purpose]).update(`${purpose} ${payload}`).digest(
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
