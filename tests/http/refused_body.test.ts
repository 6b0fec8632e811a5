import { assertEquals } from "@std/assert";
import { connect } from "node:net";
import { startSite, until } from "./site.ts";

/** A client that does not stop sending when it is answered. */
function plainClient(url: string) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  let received = "";
  socket.on("data", (bytes) => received += bytes);
  return {
    socket,
    statuses: () => [...received.matchAll(/HTTP\/1\.1 (\d+)/g)].map(([, status]) => status),
    post: (path: string, size: number) =>
      socket.write(`POST ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: ${size}\r\n\r\n`),
    [Symbol.dispose]: () => void socket.destroy(),
  };
}

Deno.test("a refused sender can finish its body, and keeps its connection", async () => {
  await using site = await startSite();
  using client = plainClient(site.url);
  const size = 8 * 2 ** 20;
  for (const path of ["/api/spaces", "/api/auth/session-token"]) {
    client.post(path, size);
    client.socket.write(new Uint8Array(size));
  }
  client.post("/nowhere", 0);
  await until(() => client.statuses().length === 3);
  await site.clock.advance(30_000);
  client.post("/nowhere", 0);
  await until(() => client.statuses().length === 4);
  assertEquals(client.statuses(), ["401", "413", "404", "404"]);
});

Deno.test("a refused sender that never finishes is cut off", async () => {
  await using site = await startSite();
  using client = plainClient(site.url);
  const timers = site.clock.pendingTimers;
  client.post("/api/spaces", 1000);
  await until(() => client.statuses().length === 1 && site.clock.pendingTimers > timers);
  await site.clock.advance(30_000);
  await until(() => client.socket.destroyed);
  assertEquals(client.statuses(), ["401"]);
});
