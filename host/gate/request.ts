import { abortable } from "../../protocol/async/abortable.ts";
import { ClosedError, ConnectionError } from "../../protocol/errors.ts";
import { type Epoch, type Token, unreachable } from "./epoch.ts";
import type { GateSettings } from "./options.ts";

/** What the one core of `fetch`, `fetchRaw` and the streams needs of its gate. */
export interface RequestHost {
  readonly settings: GateSettings;
  readonly epoch: Epoch;
  /** The gate's own server gave an answer other than 401, or with `false`, could not be used. */
  noteWorking(working: boolean): void;
}

/** Waits until the gate has a token, following it if its URL changes meanwhile. */
export async function ready(gate: RequestHost, signal?: AbortSignal | null): Promise<Epoch> {
  const { source } = gate.epoch;
  for (;;) {
    const { epoch } = gate;
    if (epoch.source !== source) {
      throw new ClosedError("The gate has changed user since the request was made");
    }
    epoch.ended.signal.throwIfAborted();
    const { pending } = epoch;
    if (!pending) return epoch;
    try {
      await abortable({ signal: signal ?? undefined }, () => pending);
    } catch (error) {
      if (gate.epoch === epoch || signal?.aborted) throw error;
    }
  }
}

/** Sends a request behind the gate. After a 401 it gets a new token, and tries once more. */
export async function send(
  gate: RequestHost,
  input: string | URL | Request,
  init: RequestInit = {},
): Promise<Response> {
  if (input instanceof Request) [input, init] = [input.url, await unpack(new Request(input, init))];
  const target = String(input);
  const absolute = /^https?:/i.test(target);
  const path = absolute ? undefined : target[0] === "/" ? target : `/${target}`;
  const urlIn = ({ url }: Epoch) => path === undefined ? target : url + path;
  const isOwn = (epoch: Epoch) => !absolute || new URL(target).origin === new URL(epoch.url).origin;
  const attempt = async (epoch: Epoch, token?: Token) => {
    const headers = new Headers(init.headers);
    if (token) headers.set("authorization", token.header);
    if (typeof init.body === "string" && !headers.has("content-type")) {
      headers.set("content-type", "application/json");
    }
    const oneShot = init.body instanceof ReadableStream && { duplex: "half" };
    try {
      const response = await gate.settings.fetch(urlIn(epoch), { ...init, ...oneShot, headers });
      if (token && response.status !== 401 && epoch === gate.epoch) gate.noteWorking(true);
      return response;
    } catch (error) {
      if (init.signal?.aborted) throw error;
      if (token) gate.noteWorking(false);
      throw unreachable(urlIn(epoch), error);
    }
  };

  const [bare] = urlIn(gate.epoch).split(/[?#]/, 1);
  const exempt = gate.settings.exemptPaths.some((exempt) => bare === gate.epoch.url + exempt);
  if (exempt || !isOwn(gate.epoch)) return attempt(gate.epoch);
  const first = await ready(gate, init.signal);
  if (!isOwn(first)) return attempt(first);
  const { token, url, source } = first;
  const response = await attempt(first, token);
  // It is never sent again as another user, or to another server.
  const unchanged = () => gate.epoch.url === url && gate.epoch.source === source;
  if (response.status !== 401 || !unchanged()) return response;

  response.body?.cancel().catch(() => {});
  try {
    await abortable({ signal: init.signal ?? undefined }, () => first.refresh(token!));
  } catch (error) {
    if (init.signal?.aborted) throw error;
    if (gate.epoch === first) throw gate.noteWorking(false), error;
  }
  if (init.body instanceof ReadableStream) {
    const message = "The token was refused after the body, a stream, had been read: send it again";
    throw new ConnectionError(message, { code: "body", outcome: "rejected" });
  }
  const second = unchanged() && await ready(gate, init.signal);
  if (!second || !unchanged()) {
    throw new ClosedError("The gate has changed server or user since the request was made");
  }
  return attempt(second, second.token);
}

/** A request's parts, with a body that can be sent twice. */
async function unpack(request: Request): Promise<RequestInit> {
  const { method, headers, signal, credentials, cache, redirect, integrity, keepalive } = request;
  const body = ["GET", "HEAD"].includes(method) ? undefined : await request.blob();
  return { method, headers, signal, credentials, cache, redirect, integrity, keepalive, body };
}
