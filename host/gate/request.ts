import { abortable } from "../../protocol/async/abortable.ts";
import { ClosedError, ConnectionError } from "../../protocol/errors/errors.ts";
import { type Epoch, type Token, unreachable } from "./epoch.ts";
import type { GateSettings, TokenSource } from "./options.ts";
import {
  canStreamBodies,
  checkAhead,
  headersOf,
  isOneShot,
  mistakeIn,
  readBody,
  unpack,
} from "./request_init.ts";

/** What `send`, which serves `fetch`, `fetchRaw` and the event streams, needs of its gate. */
export interface RequestHost {
  readonly settings: GateSettings;
  readonly epoch: Epoch;
  /**
   * Reports that the gate's own server accepted a token and answered, or with `false`, could not be
   * used.
   */
  noteWorking(working: boolean): void;
}

/** What a proxy answers for a server that is away, and a server that can't take requests now. */
const UNAVAILABLE: readonly number[] = [502, 503, 504];

/**
 * Waits until the gate has a token from `source`. If the gate's URL changes meanwhile, waits for
 * the new server's token.
 */
export async function ready(
  gate: RequestHost,
  signal?: AbortSignal | null,
  source: TokenSource = gate.epoch.source,
): Promise<Epoch> {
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
  gate.epoch.ended.signal.throwIfAborted();
  // Read before any wait: a request belongs to whoever was the user when it was made.
  const { source } = gate.epoch;
  if (isOneShot(init.body) && !canStreamBodies()) init = { ...init, body: await readBody(init) };
  if (input instanceof Request) [input, init] = [input.url, await unpack(input, init)];
  const target = String(input);
  const absolute = /^https?:/i.test(target);
  checkAhead(absolute ? target : undefined, init);
  const path = absolute ? undefined : target[0] === "/" ? target : `/${target}`;
  const urlIn = ({ url }: Epoch) => path === undefined ? target : url + path;
  const isOwn = (epoch: Epoch) => !absolute || new URL(target).origin === new URL(epoch.url).origin;
  const attempt = async (epoch: Epoch, token?: Token, isRetry = false) => {
    const note = (working: boolean) => token && epoch === gate.epoch && gate.noteWorking(working);
    const headers = headersOf(init, token);
    const oneShot = isOneShot(init.body) && { duplex: "half" };
    try {
      const response = await gate.settings.fetch(urlIn(epoch), { ...init, ...oneShot, headers });
      if (response.status !== 401) note(!UNAVAILABLE.includes(response.status));
      else if (isRetry) note(false);
      return response;
    } catch (error) {
      if (init.signal?.aborted) throw error;
      const mistake = mistakeIn(init);
      if (mistake) throw mistake;
      note(false);
      throw unreachable(urlIn(epoch), error);
    }
  };

  const [bare] = urlIn(gate.epoch).split(/[?#]/, 1);
  const exempt = gate.settings.exemptPaths.some((exempt) => bare === gate.epoch.url + exempt);
  if (exempt || !isOwn(gate.epoch)) return attempt(gate.epoch);
  const first = await ready(gate, init.signal, source);
  if (!isOwn(first)) return attempt(first);
  const { token, url } = first;
  const response = await attempt(first, token);
  // A request is never sent again as another user, or to another server.
  const unchanged = () => gate.epoch.url === url && gate.epoch.source === source;
  if (response.status !== 401 || !unchanged()) return response;

  response.body?.cancel().catch(() => {});
  try {
    await abortable({ signal: init.signal ?? undefined }, () => first.refresh(token!));
  } catch (error) {
    if (init.signal?.aborted) throw error;
    if (gate.epoch === first) throw gate.noteWorking(false), error;
  }
  if (isOneShot(init.body)) {
    const message = "The token was refused after the body, a stream, had been read: send it again";
    throw new ConnectionError(message, { code: "body", outcome: "rejected" });
  }
  const second = unchanged() && await ready(gate, init.signal);
  if (!second || !unchanged()) {
    throw new ClosedError("The gate has changed server or user since the request was made");
  }
  return attempt(second, second.token, true);
}
