import { AuthGate, type GateOptions, type TokenSource } from "../../host/gate/mod.ts";
import { ManualClock } from "../support/manual_clock.ts";

// Only ever given to the fake `fetch`.
export const HOME = "http://home.test";
export const OTHER = "http://other.test";

/** A request as the server saw it. */
export interface Seen {
  readonly url: string;
  readonly token: string | undefined;
  readonly headers: Headers;
  readonly body: string;
  readonly signal: AbortSignal | null | undefined;
}

type Answer = (request: Seen) => Response | Promise<Response>;

/** Headers, and then a body that never comes and heeds no signal. */
export const stalled = (status = 200): Response => new Response(new ReadableStream(), { status });

export const never = <T>(): Promise<T> => new Promise(() => {});

/** A gate before a bearer-token API, with a clock and a network that a test controls. */
export class FakeApi implements Disposable {
  readonly clock = new ManualClock();
  readonly gate: AuthGate;
  /** Every request but the health probes. */
  readonly seen: Seen[] = [];
  readonly probes: string[] = [];
  /** What the token source was asked. */
  readonly asked: Parameters<TokenSource>[0][] = [];
  /** The `connected` of each `connectsettled`. */
  readonly settled: boolean[] = [];
  /** The one token that the server takes. */
  valid = "t1";
  down = false;
  source: TokenSource = () => this.valid;
  health: Answer = () => new Response("ok");
  /** For requests whose token is good. */
  answer: Answer = () => Response.json("fine");
  refuse: Answer = () => Response.json({ error: "bad token" }, { status: 401 });

  constructor(options: Partial<GateOptions> = {}) {
    this.gate = new AuthGate({
      url: HOME,
      clock: this.clock,
      token: (request) => (this.asked.push(request), this.source(request)),
      fetch: (url, init) => this.#fetch(url, init),
      ...options,
    });
    this.gate.addEventListener("connectsettled", ({ connected }) => this.settled.push(connected));
  }

  static async connected(options?: Partial<GateOptions>): Promise<FakeApi> {
    const api = new FakeApi(options);
    await api.gate.connect();
    await api.clock.idle();
    return api;
  }

  /** Each request as its URL and its token. */
  get sent(): string[] {
    return this.seen.map(({ url, token }) => `${url.replace(HOME, "")} ${token}`);
  }

  /** Makes the next call of the token source wait. Returns what gives it its token. */
  holdToken(): (token: string) => void {
    const { source } = this;
    const { promise, resolve } = Promise.withResolvers<string>();
    this.source = () => (this.source = source, promise);
    return resolve;
  }

  async #fetch(url: string, init: RequestInit): Promise<Response> {
    const isProbe = url.endsWith("/health");
    if (isProbe) this.probes.push(url);
    if (this.down) throw new TypeError("connection refused");
    const request = new Request(url, { ...init, signal: null });
    const { headers } = request;
    const token = headers.get("authorization")?.replace("Bearer ", "");
    const seen = { url, token, headers, body: await request.text(), signal: init.signal };
    if (isProbe) return this.health(seen);
    this.seen.push(seen);
    return token === this.valid ? this.answer(seen) : this.refuse(seen);
  }

  [Symbol.dispose](): void {
    this.gate.close();
  }
}
