import { assertEquals, assertStringIncludes } from "@std/assert";
import { outcome, sharedSite } from "./site.ts";

const origin = "https://app.example";
const ALLOW = "access-control-allow-origin";

Deno.test("an allowed origin passes a preflight without a token", async () => {
  await using site = await sharedSite("READ", { origins: [origin] });
  const { status, headers } = await fetch(site.url + site.note, {
    method: "OPTIONS",
    headers: {
      origin,
      "access-control-request-method": "PUT",
      "access-control-request-headers": "authorization,if-match",
    },
  });
  assertEquals([status, headers.get(ALLOW)], [204, origin]);
  assertStringIncludes(headers.get("access-control-allow-methods")!, "PUT");
  assertStringIncludes(headers.get("access-control-allow-headers")!, "if-match");
  assertEquals(headers.get("access-control-allow-credentials"), null);
});

Deno.test("an allowed origin can read answers, streams and errors alike", async () => {
  await using site = await sharedSite("READ", { origins: [origin] });
  const { bob, note } = site;
  const init = { headers: { origin } };
  const answers = [
    [await bob.fetch(note, init), "200"],
    [await bob.fetch(`${note}/events`, init), "200"],
    [await fetch(site.url + note, init), "401 unauthenticated"],
    [await bob.send("PUT", note, 1, { origin }), "403 level"],
    [await bob.fetch("/api/nowhere", init), "404 absent"],
  ] as const;
  for (const [response, expected] of answers) {
    assertEquals([await outcome(response), response.headers.get(ALLOW)], [expected, origin]);
    assertEquals(response.headers.get("access-control-expose-headers"), "etag");
  }
});

Deno.test("another origin is refused before any side effect, even with a good token", async () => {
  await using site = await sharedSite("READ", { origins: [origin] });
  for (const other of ["https://other.example", "http://app.example", "null"]) {
    const response = await site.alice.send("PUT", site.note, "changed", { origin: other });
    assertEquals([await outcome(response), response.headers.get(ALLOW)], ["403 origin", null]);
  }
  assertEquals(await site.alice.read(site.note), "hello");
});
