import { assertEquals } from "@std/assert";
import { didOf } from "../support/keys.ts";
import { outcome, sharedSite } from "./site.ts";

Deno.test("a grant and a revoke take effect on a token that was issued before them", async () => {
  await using site = await sharedSite("none");
  const { alice, bob, base, note, bobsEntry } = site;
  assertEquals(await outcome(bob.fetch(note)), "403 denied");
  await alice.write(bobsEntry, { level: "write" });
  await bob.write(note, "from Bob");
  await alice.write(`${base}/access/*`, { level: "READ" });
  assertEquals(await bob.read(`${base}/access`), {
    principals: { [alice.did]: "OWNER", [bob.did]: "WRITE" },
    anyone: "READ",
  });
  await alice.write(bobsEntry);
  assertEquals(await outcome(bob.fetch(note)), "403 denied");
  assertEquals(await (await site.signIn("carol")).read(note), "from Bob");
});

Deno.test("a missing and a forbidden space give the same denial on every route", async () => {
  await using site = await sharedSite("none");
  const blob = `blobs/${"0".repeat(64)}`;
  const routes = [
    ...["GET", "PUT", "DELETE"].map((method) => [method, "documents/note"]),
    ...["documents/note/events", "access", blob].map((path) => ["GET", path]),
    ["PUT", `access/${site.bob.did}`],
    ["DELETE", `access/${site.bob.did}`],
    ["POST", "blobs"],
    ["DELETE", blob],
  ];
  for (const [method, path] of routes) {
    const answers = [];
    for (const space of [site.space, didOf("no such space")]) {
      const body = method === "GET" ? undefined : { level: "OWNER" };
      const response = await site.bob.send(method, `/api/spaces/${space}/${path}`, body);
      answers.push((await response.clone().text()).replaceAll(space, "SPACE"));
      assertEquals(await outcome(response), "403 denied", `${method} ${path}`);
    }
    assertEquals(answers[0], answers[1]);
  }
  assertEquals(await site.alice.read(site.note), "hello");
});

Deno.test("a reader can't write, a writer can't change the list, and either can leave", async () => {
  await using site = await sharedSite("READ");
  const { alice, bob, base, note, bobsEntry } = site;
  assertEquals(await outcome(bob.send("PUT", note, 1)), "403 level");
  await alice.write(bobsEntry, { level: "WRITE" });
  assertEquals(await outcome(bob.send("PUT", bobsEntry, { level: "OWNER" })), "403 level");
  const list = `${base}/documents/of:${site.space}`;
  assertEquals((await outcome(bob.send("PUT", list, { [bob.did]: "OWNER" })))[0], "4");
  await bob.write(bobsEntry);
  assertEquals(await alice.read(`${base}/access`), { principals: { [alice.did]: "OWNER" } });
});

Deno.test("a change that makes no sense for a list is refused", async () => {
  await using site = await sharedSite();
  const { alice, base, bobsEntry } = site;
  const level = "READ";
  assertEquals(await outcome(alice.send("DELETE", `${base}/access/${alice.did}`)), "400 lastOwner");
  assertEquals(await outcome(alice.send("PUT", bobsEntry, { level: "ADMIN" })), "400 level");
  assertEquals(await outcome(alice.send("PUT", `${base}/access/bob`, { level })), "400 did");
  const conditional = alice.send("PUT", bobsEntry, { level }, { "if-match": "*" });
  assertEquals(await outcome(conditional), "400 option");
  assertEquals(await outcome(alice.send("POST", "/api/spaces", { grant: {} })), "400 option");
});

Deno.test("only the server's creators can make a space, a home space included", async () => {
  await using site = await sharedSite("READ", { creators: [didOf("alice")] });
  const { alice, bob } = site;
  assertEquals(await outcome(bob.send("POST", "/api/spaces", {})), "403 creator");
  assertEquals(
    await outcome(bob.send("PUT", `/api/spaces/${bob.did}/documents/a`, 1)),
    "403 denied",
  );
  assertEquals(await outcome(alice.send("POST", "/api/spaces", {})), "201");
});
