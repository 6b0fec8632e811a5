// `deno task bench:gate` goes over loopback. Without permission for a socket it calls the handler
// directly, which shows the gate's own cost.
import { AuthGate } from "../host/gate/mod.ts";

const REAL = Deno.permissions.querySync({ name: "net" }).state === "granted";
const authorization = "Bearer token";

function answer({ headers }: Request): Response {
  return Response.json({ n: 1 }, {
    status: headers.get("authorization") === authorization ? 200 : 401,
  });
}

const server = REAL
  ? Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, answer)
  : undefined;
server?.unref();
const url = `http://127.0.0.1:${server?.addr.port ?? 0}`;
const send = REAL
  ? fetch
  : (url: string, init: RequestInit) => Promise.resolve(answer(new Request(url, init)));
const gate = new AuthGate({ url, token: () => "token", healthPath: null, fetch: send });

const WAYS: Record<string, () => Promise<Response>> = {
  "bare fetch": () => send(`${url}/api/n`, { headers: { authorization } }),
  "gate.fetch": () => gate.fetch("/api/n"),
};

// Or whichever is measured first would pay for warming up what they share.
for (let i = 0; i < 5_000; i++) for (const get of Object.values(WAYS)) await (await get()).json();

for (const inFlight of [1, 20]) {
  const group = `100 GETs, ${inFlight} in flight (${REAL ? "loopback" : "no socket"})`;
  for (const [name, get] of Object.entries(WAYS)) {
    Deno.bench(name, { group, baseline: name === "bare fetch", n: 200, warmup: 50 }, async () => {
      await Promise.all(Array.from({ length: inFlight }, async () => {
        for (let i = 0; i < 100 / inFlight; i++) await (await get()).json();
      }));
    });
  }
}
