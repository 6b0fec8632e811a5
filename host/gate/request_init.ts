// Making a caller's arguments fit to send, and telling a mistake in them from a network failure.
import { abortable } from "../../protocol/async/abortable.ts";
import { messageOf, ValidationError } from "../../protocol/errors/errors.ts";
import type { Token } from "./epoch.ts";

function invalid(reason: string): ValidationError {
  return new ValidationError(`The request can't be sent: ${reason}`, { code: "request" });
}

/**
 * Throws for mistakes that can only be seen before a request is sent. The error omits the URL,
 * which may hold a secret.
 */
export function checkAhead(absoluteUrl: string | undefined, { body }: RequestInit): void {
  if (absoluteUrl !== undefined && !URL.canParse(absoluteUrl)) {
    throw invalid("its URL is not valid");
  }
  if (body instanceof ReadableStream && body.locked) {
    throw invalid("its body is already being read");
  }
}

/**
 * Why `fetch` would refuse `init`, if it would. `fetch` throws a `TypeError` both for a bad `init`
 * and for a network failure. Call this only after a failure, so that good requests don't pay for
 * the check.
 */
export function mistakeIn(init: RequestInit): ValidationError | undefined {
  try {
    // A stream has been read by now. Any body will do to check the method.
    new Request("http://localhost", isOneShot(init.body) ? { ...init, body: "" } : init);
  } catch (error) {
    return invalid(messageOf(error));
  }
}

/** A plain record, which `fetch` takes faster than it takes `Headers`. */
export function headersOf(init: RequestInit, token?: Token): Record<string, string> {
  let headers: Record<string, string> = {};
  try {
    if (init.headers) headers = Object.fromEntries(new Headers(init.headers));
  } catch {
    // The platform's message would show the value, which may be a secret.
    throw invalid("a header's name or value is not valid");
  }
  if (token) headers.authorization = token.header;
  if (typeof init.body === "string") headers["content-type"] ??= "application/json";
  return headers;
}

/** Whether a body can be read only once: a stream, or in Deno and Node any async iterable. */
export function isOneShot(body: RequestInit["body"]): boolean {
  return !!body && (body instanceof ReadableStream || Symbol.asyncIterator in Object(body));
}

/**
 * Whether `fetch` can send a body as it is read. No browser is sure to: Firefox sends the text
 * "[object ReadableStream]" in its place, and Chromium needs HTTP/2.
 */
export function canStreamBodies(): boolean {
  return /^(Deno|Node\.js|Bun)\//.test(globalThis.navigator?.userAgent);
}

/** All of a body that can be read only once. */
export async function readBody({ body, signal }: RequestInit): Promise<Blob> {
  const options = { signal: signal ?? undefined };
  try {
    return body instanceof ReadableStream
      ? await new Response(body.pipeThrough(new TransformStream(), options)).blob()
      : new Blob(await abortable(options, () => Array.fromAsync(body as unknown as BlobPart[])));
  } catch (error) {
    signal?.throwIfAborted();
    throw invalid(`its body could not be read: ${messageOf(error)}`);
  }
}

/** A request's parts under `init`, with a body that can be sent twice. */
export async function unpack(given: Request, init: RequestInit): Promise<RequestInit> {
  headersOf(init);
  let request: Request;
  try {
    request = new Request(given, init);
  } catch (error) {
    throw invalid(messageOf(error));
  }
  const { method, headers, signal, credentials, cache, redirect, integrity, keepalive } = request;
  const body = ["GET", "HEAD"].includes(method) ? undefined : await request.blob();
  return { method, headers, signal, credentials, cache, redirect, integrity, keepalive, body };
}
