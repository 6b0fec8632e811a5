import { assertEquals } from "@std/assert";
import { listen } from "../../storage/endpoint/listener.ts";
import { turn } from "../support/manual_clock.ts";

Deno.test('a shutdown waits for a document named "events", and not for a stream', async () => {
  const cases: [method: string, path: string, waits: boolean][] = [
    ["PUT", "documents/events", true],
    ["GET", "documents/events?scope=user", true],
    ["PUT", "collections/log/items/events", true],
    ["PUT", "documents/note?from=/events", true],
    ["GET", "documents/events/events?token=a", false],
  ];
  for (const [method, path, waits] of cases) {
    const arrived = Promise.withResolvers<() => void>();
    const listener = await listen({
      hostname: "127.0.0.1",
      port: 0,
      request: (_, response) => arrived.resolve(() => response.end()),
    });
    const response = fetch(`${listener.url}/api/spaces/a/${path}`, { method });
    const answer = await arrived.promise;
    const waited = await Promise.race([
      listener.answered().then(() => false),
      turn().then(() => true),
    ]);
    answer();
    await (await response).text();
    await listener.close();
    assertEquals(waited, waits, path);
  }
});
