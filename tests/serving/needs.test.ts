import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import {
  AuthorizationError,
  LimitError,
  PatternError,
  type PosternError,
  ValidationError,
} from "../../mod.ts";
import { startTest } from "../../host/testing/mod.ts";
import { stub } from "@std/testing/mock";
import { RawClient } from "../support/raw_client.ts";
import { Portal, portal, started } from "./fixture/portal.ts";

type Site = Awaited<ReturnType<typeof portal>>;

const codeOf = (call: Promise<unknown>) =>
  call.then(() => "applied", (error: PosternError) => error.reason ?? error.code);
const stateOf = ({ alice, space }: Site) =>
  alice.client.cell<{ title?: string; pinned?: string[] }>(space, "root").get({ fresh: true });

/** Lets the server's patterns run `call`, and holds their effects back until `change` is durable. */
async function overtaken(site: Site, call: () => Promise<unknown>, change: () => Promise<unknown>) {
  const { toHost: toServer, scope } = site.runtimeThread!;
  const send = scope.postMessage.bind(scope);
  let isHeld = false;
  using _ = stub(scope, "postMessage", (message) => {
    // Only the commit of an event's effects has one of these fields.
    if (!isHeld && /answers|levels/.test(JSON.stringify(message))) {
      isHeld = true;
      toServer.hold();
    }
    send(message);
  });
  const outcome = codeOf(call());
  await site.idle();
  assert(isHeld);
  await change();
  toServer.release();
  return await outcome;
}

for (const isOptimistic of [false, true]) {
  Deno.test(`a reader can call only the handlers for readers (optimistic: ${isOptimistic})`, async () => {
    await using site = await portal({ isOptimistic });
    const { handlers, outputs } = site.his;
    await outputs.seen.get();
    const calls = [
      handlers.comment({ text: " one " }),
      handlers.rename("mine"),
      handlers.comment({ text: "two" }),
      handlers.close(),
      handlers.comment({ text: "three" }),
    ];
    assertEquals(await Promise.all(calls.map(codeOf)), [
      ...["applied", "level", "applied", "level", "applied"],
    ]);
    assertEquals([await outputs.title.get(), await outputs.seen.get()], ["", 3]);
    if (!isOptimistic) assertEquals(started, []);

    outputs.texts.subscribe(() => {});
    assertEquals(await outputs.texts.get(), ["one", "two"]);
    await handlers.more();
    await site.idle();
    assertEquals(await outputs.texts.get(), ["one", "two", "three"]);
  });
}

Deno.test("a reader's handler writes nothing but its piece's data, while a writer's may", async () => {
  await using site = await portal();
  const kinds = ["plain", "shared", "sibling", "link", "piece", "space", "inner", "caught"];
  for (const kind of [...kinds, "grant"]) {
    assertEquals([kind, await codeOf(site.his.handlers.stray(kind))], [kind, "level"]);
  }
  assertEquals([await stateOf(site), started], [{}, []]);
  for (const kind of kinds) await site.hers.handlers.stray(kind);
  assertEquals((await stateOf(site))!.pinned, kinds);
});

Deno.test("the server confines a reader's effects, whatever its runtime says", async () => {
  await using site = await portal();
  const { scope } = site.runtimeThread!;
  const send = scope.postMessage.bind(scope);
  for (
    const name of [":note", ":other", ":item:other:comments/1", `key:${site.alice.did} user:root`]
  ) {
    // The commit lies in the message as JSON text, so its quotes are escaped.
    const extra = `["${name}",[["set",[],{}]]],`;
    const forge = (message: unknown) =>
      JSON.parse(
        JSON.stringify(message).replace(/writes(\\+"):\[/, (start, quote) =>
          start + extra.replaceAll('"', quote)),
      );
    using _ = stub(scope, "postMessage", (message) => send(forge(message)));
    await assertRejects(() => site.his.handlers.pin("x"), AuthorizationError, "only its own piece");
  }
});

Deno.test("a call of several handlers needs the highest of their levels", async () => {
  await using site = await portal();
  const raw = await RawClient.inSpace(site, "bob", site.space);
  const [pin, rename] = ["pin", "rename"].map((handler) => ({ handler, event: "x" }));
  const send = (...calls: unknown[]) =>
    raw.send(raw.commit("", 0, { writes: [], event: { calls } }));
  await send(["root", pin], ["root", rename]);
  await send(...Array(17).fill(["root", pin]));
  await send(["other", pin], ["root", { handler: "stray", event: "sibling" }]);
  assertEquals(await stateOf(site), {});
  await send(["other", pin], ["root", pin]);
  assertEquals(await stateOf(site), { pinned: ["x"] });
});

Deno.test("a handler's level is checked at its commit", async () => {
  await using site = await portal();
  const { alice: { client }, bob, space, his: { handlers } } = site;
  const lowered = async (
    from: "OWNER" | "WRITE",
    to: "WRITE" | "READ",
    call: () => Promise<unknown>,
  ) => {
    await client.grantSpaceAccess(space, bob.did, from);
    return overtaken(site, call, () => client.grantSpaceAccess(space, bob.did, to));
  };
  await handlers.pin("first");
  assertEquals(await lowered("OWNER", "WRITE", handlers.close), "level");
  assertEquals(await lowered("WRITE", "READ", () => handlers.rename("x")), "level");
  assertEquals(started, ["rename"]);
  assertEquals(await lowered("WRITE", "READ", () => handlers.stray("shared")), "level");
  assertEquals(await lowered("WRITE", "READ", () => handlers.pin("kept")), "applied");
  const revoke = () => client.revokeSpaceAccess(space, bob.did);
  assertEquals(await overtaken(site, () => handlers.pin("late"), revoke), "denied");
  assertEquals(await stateOf(site), { pinned: ["first", "kept"] });
});

Deno.test("a reader's handler has the sender's own rights in another space", async () => {
  await using site = await portal();
  const far = await site.alice.client.createSpace({ grants: { [site.bob.did]: "READ" } });
  assertEquals(await codeOf(site.his.handlers.away(far)), "level");
  await site.alice.client.grantSpaceAccess(far, site.bob.did, "WRITE");
  await site.his.handlers.away(far);
  assertEquals(await site.alice.client.cell(far, "note").get(), { title: "away" });
});

Deno.test("a bad event is a ValidationError with its path", async () => {
  await using site = await portal();
  // @ts-expect-error The input's type is the caller's.
  const error = await assertRejects(() => site.his.handlers.comment({ text: 1 }), ValidationError);
  assertEquals([error.code, error.path, error.outcome], ["input", ["text"], "rejected"]);
});

Deno.test("a resend gets its first answer: a comment counts once, and a refusal keeps its reason", async () => {
  await using site = await portal();
  const answerLost = async () => {
    site.bob.link.wire.down.hold();
    const outcome = site.his.handlers.comment({ text: "hi" }).catch((error) => error);
    await site.idle();
    await site.restart();
    return await outcome;
  };
  await site.his.outputs.seen.get();
  assertEquals(typeof await answerLost(), "string");
  await site.hers.handlers.close();
  const error = await answerLost();
  assert(error instanceof PatternError);
  assertEquals([error.code, error.reason, error.message], [
    "refused",
    "closed",
    "This thread is closed",
  ]);
  assertEquals(await site.his.outputs.texts.get(), ["hi"]);
});

Deno.test("a crash's text goes to the log, and not to the client", async () => {
  await using site = await portal();
  for (const call of [site.his.handlers.crash, () => site.his.outputs.broken.get()]) {
    const { code, reason } = await assertRejects(() => call(), PatternError);
    assertEquals([code, reason], ["threw", undefined]);
  }
  assert(!JSON.stringify(site.bob.link.received).includes("secret"));
  const logged = site.log.filter(({ event }) => event === "pattern.threw");
  assertEquals(logged.map(({ name }) => name), ["crash", "broken"]);
  for (const { cause } of logged) assertStringIncludes(`${cause}`, "Error: the secret of");
});

Deno.test("the test kit shows why a served handler crashed", async () => {
  const printed: string[] = [];
  using _ = stub(console, "error", (...parts) => void printed.push(parts.join()));
  await using test = await startTest({ patterns: [Portal], served: true });
  const piece = await test.participants.user.createPiece(test.space, Portal);
  await assertRejects(() => piece.handlers.crash(), PatternError);
  for (const [text] of [test.crashes, printed]) assertStringIncludes(text, "secret of a handler");
});

Deno.test("unserved, a handler that relies on its level says to serve it", async () => {
  await using site = await portal({ isServed: false });
  for (const call of [() => site.his.handlers.pin("x"), () => site.hers.handlers.close()]) {
    assertEquals((await assertRejects(call, ValidationError, "serve it")).code, "unserved");
  }
  await site.hers.handlers.pin("x");
  await site.his.handlers.more();
});

Deno.test("a reader's allowance lasts through a restart, and comes back with time", async () => {
  await using site = await portal({ limits: { readerBytesPerDay: 1_000 } });
  const text = "x".repeat(600);
  await site.his.handlers.pin(text);
  await site.restart();
  const { code, max } = await assertRejects(() => site.his.handlers.pin(text), LimitError);
  assertEquals([code, max], ["readerBytesPerDay", 1_000]);
  for (let i = 0; i < 2; i++) await site.hers.handlers.pin(text);
  site.clock.skew += 6 * 3_600_000;
  await site.restart();
  await site.his.handlers.pin(text);
});

for (const limit of ["spaceBytes", "documentBytes"]) {
  Deno.test(`readers with any number of keys leave a quarter of ${limit} to writers`, async () => {
    await using site = await portal({ limits: { [limit]: 20_000 } });
    await site.alice.client.grantSpaceAccess(site.space, "*", "READ");
    await site.hers.handlers.pin("x".repeat(10_000));
    const outcomes = [];
    for (const name of ["c", "d", "e"]) {
      const { handlers } = (await site.join(name)).client.piece<typeof Portal>(site.space);
      outcomes.push(await codeOf(handlers.pin("x".repeat(1_800))));
    }
    assertEquals(outcomes, ["applied", "applied", limit]);
    await site.hers.handlers.pin("x".repeat(4_500));
  });
}

Deno.test("what a former writer left in personal documents does not keep readers from adding", async () => {
  await using site = await portal({ limits: { spaceBytes: 20_000 } });
  const [{ client: alice }, carol] = [site.alice, await site.join("carol")];
  await alice.grantSpaceAccess(site.space, carol.did, "WRITE");
  await carol.client.cell(site.space, "draft", { scope: "user" }).set("x".repeat(16_000));
  assertEquals(await codeOf(site.his.handlers.comment({ text: "hi" })), "spaceBytes");
  await alice.revokeSpaceAccess(site.space, carol.did);
  await site.his.handlers.comment({ text: "hi" });
});

Deno.test("inGroup follows nested groups, and is ordered with the commit", async () => {
  await using site = await portal();
  const { alice: { client }, bob, space: parent, his: { handlers, outputs } } = site;
  const team = await client.createSpace({ parent });
  const group = await client.createSpace({
    parent,
    grants: { [`group:${team}`]: "READ", "*": "READ" },
  });
  const project = await client.createSpace({ parent, grants: { [bob.did]: "WRITE" } });
  await client.cell(project, "note").set({});
  await site.hers.handlers.rename(group);
  const shown: unknown[] = [];
  const stop = outputs.isStaff.subscribe((state) =>
    state.status === "ready" && shown.push(state.value)
  );
  assertEquals(await codeOf(handlers.approve({ group })), "role");
  for (const space of [undefined, project]) {
    await client.grantSpaceAccess(team, bob.did, "READ");
    await site.idle();
    const removal = () => client.revokeSpaceAccess(team, bob.did);
    assertEquals(await overtaken(site, () => handlers.approve({ group, space }), removal), "role");
  }
  await site.idle();
  stop();
  assertEquals(shown, [false, true, false, true, false]);
  await client.grantSpaceAccess(team, bob.did, "READ");
  await handlers.approve({ group });
  assertEquals(await outputs.title.get(), "approved");
});

Deno.test("inGroup tells of no one else, and of no group outside the tree", async () => {
  await using site = await portal();
  const { alice, bob, space } = site;
  const foreign = await alice.client.createSpace({ grants: { [bob.did]: "READ" } });
  assertEquals(await codeOf(site.his.handlers.approve({ group: foreign })), "group");
  const raw = await RawClient.inSpace(site, "bob", space);
  const questions = [[space, bob.did], [space, alice.did], [foreign, bob.did]];
  const answers = [];
  for (const [i, question] of questions.entries()) {
    const name = `view:${JSON.stringify(["inGroup", ...question])}`;
    const heard = await raw.send({ type: "watch", watches: [[2 + i, 1, name]] });
    answers.push(/true|false/.exec(JSON.stringify(heard))?.[0]);
  }
  assertEquals(answers, ["true", "false", "false"]);
});
