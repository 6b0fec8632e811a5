// The `Idempotency-Key` header, as draft-ietf-httpapi-idempotency-key-header defines it.
import { Buffer } from "node:buffer";
import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { unescape } from "node:querystring";
import {
  canonicalText,
  digestOfKey,
  type KeyedRequest,
  parseIdempotencyKey,
} from "../../../../protocol/document/idempotency.ts";
import { ValidationError } from "../../../../protocol/errors/errors.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import type { Json } from "../../../../protocol/json/json.ts";
import type { Exchange } from "../exchange.ts";

const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** A request's idempotency key. */
export class RequestKey {
  readonly text: string;
  /** The digest of what the request asks. */
  readonly request: string;

  private constructor(text: string, request: string) {
    this.text = text;
    this.request = request;
  }

  /** Call it once the request's body has been read. Returns `undefined` if it has no key. */
  static of(exchange: Exchange): RequestKey | undefined {
    const header = exchange.req.header("idempotency-key");
    if (header === undefined) return undefined;
    return new RequestKey(parseIdempotencyKey(unquoted(header)), digestOfRequest(exchange));
  }

  in(space: DID): KeyedRequest {
    return { key: digestOfKey(space, this.text), request: this.request };
  }

  /** Encrypts an answer for the store, which has only a digest of the key. An answer may hold a secret. */
  seal(answer: Json): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv("aes-256-gcm", this.#secret, nonce);
    const sealed = [cipher.update(JSON.stringify(answer)), cipher.final()];
    return Buffer.concat([nonce, ...sealed, cipher.getAuthTag()]).toString("base64url");
  }

  unseal(sealed: string): Json {
    const bytes = Buffer.from(sealed, "base64url");
    const cipher = createDecipheriv("aes-256-gcm", this.#secret, bytes.subarray(0, NONCE_BYTES));
    cipher.setAuthTag(bytes.subarray(-TAG_BYTES));
    const text = [cipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), cipher.final()];
    return JSON.parse(Buffer.concat(text).toString());
  }

  get #secret(): Buffer {
    return createHash("sha256").update(`answer ${this.text}`).digest();
  }
}

/** The draft asks for a structured field's string, and most clients send the key bare. */
function unquoted(header: string): string {
  if (!header.startsWith('"')) return header;
  const inner = /^"((?:[^"\\]|\\["\\])*)"$/.exec(header)?.[1];
  if (inner !== undefined) return inner.replace(/\\(.)/g, "$1");
  throw new ValidationError("Idempotency-Key starts with a quote, and is not one quoted string", {
    code: "option",
  });
}

/** Neither the spelling of the URL nor the layout of the JSON makes it another request. */
function digestOfRequest(exchange: Exchange): string {
  const { req } = exchange;
  const asked = {
    method: req.method,
    path: req.path.split("/").map((segment) => unescape(segment)),
    query: req.query(),
    match: req.header("if-match"),
    noneMatch: req.header("if-none-match"),
    body: exchange.get("body"),
  };
  return createHash("sha256").update(canonicalText(asked)).digest("base64url").slice(0, 24);
}
