// A reader's modified client tries all that the server takes. Each list of attempts is checked against
// the server's own table, so a new message, field, call or route fails here until it is listed.
import { assert, assertEquals } from "@std/assert";
import { stub } from "@std/testing/mock";
import { resolveOptions } from "../../host/server/options.ts";
import { TOKEN_PATH } from "../../protocol/identity/statements.ts";
import { clientMessage } from "../../protocol/wire/client_messages.ts";
import { listenFor } from "../../storage/server/front.ts";
import { httpRoutes } from "../../storage/server/http/api.ts";
import { outcome, signIn } from "../http/site.ts";
import { didOf } from "../support/keys.ts";
import { open, RawClient } from "../support/raw_client.ts";
import { pieceAt } from "./fixture/over_http.ts";
import { portal, started } from "./fixture/portal.ts";

const [alice, bob] = [didOf("alice"), didOf("bob")];
const SET = [["set", [], { title: "mine" }]];
const TARGETS = [
  ...[":note", ":new", ":root", "user:root", "session:root", ":pieces", ":item:root:comments/1"],
  ...[":item:shared/1", ":space:child", `key:${alice} user:root`, `key:!reader ${bob}`],
];

/** The part of a zod schema that lists what it takes. */
interface Listing {
  readonly def: {
    readonly options: readonly Listing[];
    readonly shape: Readonly<Record<string, Listing>>;
    readonly values: readonly string[];
  };
}
const MESSAGES = new Map(
  (clientMessage as unknown as Listing).def.options
    .flatMap(({ def: { shape } }) => shape.type.def.values.map((type) => [type, shape] as const)),
);

function assertCovers(attempts: object, table: Iterable<string>): void {
  assertEquals(Object.keys(attempts).sort(), [...new Set(table)].sort());
}

/** A portal, and all that its store is given to write from now on, apart from sessions' bookkeeping. */
async function watchedPortal() {
  const site = await portal();
  const { store } = site.server!.context;
  const write = store.write.bind(store);
  const changed: string[] = [];
  const watch = () =>
    stub(store, "write", (changes: Parameters<typeof write>[0]) => {
      // The change log only repeats the documents.
      const { watermarks: _, spaces: __, changeLog: ___, documents, ...rest } = changes;
      changed.push(...documents.map(({ key }) => key));
      for (const [kind, list] of Object.entries(rest)) {
        if (Array.isArray(list) && list.length > 0) changed.push(kind);
      }
      return write(changes);
    });
  return Object.assign(site, { changed, watch });
}

Deno.test("no field of a commit lets a reader write, and a handler for readers does", async () => {
  await using site = await watchedPortal();
  site.watch();
  const { space } = site;
  const call = (action: object, piece = "root") => ({ calls: [[piece, action]] });
  const fields: Record<string, unknown[]> = {
    type: ["commit"],
    session: [2],
    n: [0, 9],
    settled: [9],
    era: [0],
    follows: [0],
    stamp: [["A".repeat(12), 1, 0]],
    idempotency: [{ key: "k", request: "r", hasFailed: true }],
    oversize: [true],
    erase: [true],
    recover: [true],
    creates: [[":new"]],
    requires: [[{ path: [] }], [{ path: ["absent"], atLeast: 1 }]],
    writes: [...TARGETS, `:of:${space}`].map((name) => [[name, SET]]),
    patches: [[[":note", "merge-patch", "mine"]]],
    reads: [[[":new", ""]]],
    namesStaleRead: [true],
    access: [[[bob, "WRITE"]], [[alice, null]], [["*", "WRITE"]], [[bob, "CLEAR"]]],
    invites: [[["A".repeat(43), { level: "WRITE", uses: 1 }]]],
    event: [
      { calls: [] },
      ...["rename", "close", "title", "__proto__"].map((handler) => call({ handler, event: "x" })),
      call({ pattern: "portal" }, "new"),
      call({ allocate: true }),
      call({ migrate: {} }),
      call({ handler: "comment", event: { text: "" } }),
    ],
    as: [alice],
    via: [alice],
    needs: ["READ"],
    pieces: [["root", "note"]],
    levels: [[[space, bob, "OWNER"]]],
    writesOnlyReceipt: [true],
    during: [{ line: "line", n: 1 }],
    answers: [{ line: "line", n: 1 }],
  };
  assertCovers(fields, Object.keys(MESSAGES.get("commit")!));
  let sessions = 0;
  const send = async (commit: object) => {
    const raw = await RawClient.as(site, "bob");
    await raw.send(open("bob", space, { id: `raw${sessions++}` }));
    await raw.send(raw.commit(":note", "mine", commit));
  };
  for (const [field, values] of Object.entries(fields)) {
    for (const value of values) {
      await send({ [field]: value });
      if (field !== "writes") await send({ writes: [], [field]: value });
      assertEquals([field, value, site.changed, started], [field, value, [], []]);
    }
  }
  // An event that is allowed carries none of its commit's own effects with it.
  const event = call({ handler: "pin", event: "hi" });
  await send({ event, access: [[bob, "OWNER"]], erase: true });
  assertEquals(site.changed.sort(), [`!reader ${bob}`, ":root"]);
  // An idempotency key adds only its record, which is one of the reader's own documents.
  site.changed.length = 0;
  const idempotency = { key: "k", request: "r" };
  await send({ idempotency });
  await send({ writes: [], idempotency });
  assertEquals(site.changed, [`@${bob} !k !key`]);
});

Deno.test("no other message and no call lets a reader write", async () => {
  await using site = await watchedPortal();
  site.watch();
  const { space } = site;
  const calls: Record<string, object> = {
    accept: { secret: "A".repeat(43) },
    firstAnswer: { key: "k", request: "r" },
    invites: {},
    history: {},
    explain: { principal: alice },
    members: {},
    spaces: { principal: alice },
    roots: {},
    allSpaces: {},
    disabled: {},
    disable: { principal: alice, disabled: true },
    blobs: {},
    collectBlobs: {},
    export: {},
    exportList: {},
    changes: {},
    allChanges: {},
    doubtUnsent: {},
    unmigrated: { version: 2, collection: ":item:root:comments/" },
  };
  assertCovers(calls, [...site.server!.parts.calls.rows].map(({ kind }) => kind));
  const asEither = (message: object) =>
    [bob, alice].map((principal) => ({ ...message, principal }));
  const { audience, challenge } = (await RawClient.greeted(site)).link.received[0];
  const messages: Record<string, object[]> = {
    hello: [{ flags: { dataModel: 1 } }],
    ping: [{}],
    sync: [{}],
    "connection.challenge": [{}],
    "connection.auth": [undefined, bob].map((via) => ({
      principal: alice,
      via,
      audience,
      challenge,
      signature: "AAAA",
    })),
    "space.create": asEither({ space, list: { [bob]: "OWNER" }, signature: "AAAA" }),
    "session.open": [
      open("alice", space),
      open("bob", space, { principal: "did:postern:effects" }),
    ],
    "session.close": [{ session: 1 }],
    "turn.take": [{ session: 1 }],
    "turn.release": [{ session: 1 }],
    watch: [{ watches: TARGETS.map((name, i) => [2 + i, 1, name]) }],
    presence: [{ session: 1, watch: 1, value: "mine" }],
    unwatch: [{ watches: [1] }],
    commit: [{ session: 1, n: 1, settled: 0, writes: [[":note", [["delete", []]]]] }],
    question: Object.entries(calls).flatMap(([kind, args]) =>
      asEither({ id: "id", space, as: alice, question: { kind, ...args } })
    ),
  };
  assertCovers(messages, MESSAGES.keys());
  for (const [type, attempts] of Object.entries(messages)) {
    for (const attempt of attempts) {
      const raw = await RawClient.inSpace(site, "bob", space);
      await raw.send({ type, ...attempt });
      // Whatever the message did, it must not have opened the way for a write.
      if (!raw.closed) await raw.send(raw.commit(":note", "mine"));
      assertEquals([type, attempt, site.changed], [type, attempt, []]);
    }
  }
  await site.alice.client.cell(space, "note").set("hers");
  assertEquals(site.changed, [":note"]);
});

Deno.test("no HTTP route lets a reader write, but for a call to a handler for readers", async () => {
  await using site = await watchedPortal();
  const server = site.server!;
  const listener = await listenFor(server, resolveOptions({ port: 0 }));
  await using closing = new AsyncDisposableStack();
  closing.defer(() => listener.close());
  const url = `http://127.0.0.1:${listener.port}`;
  const [owner, reader] = [await signIn(url, "alice"), await signIn(url, "bob")];
  const { hash } = await (await owner.send("POST", `/api/spaces/${site.space}/blobs`, "file"))
    .json();
  const invite = await site.alice.client.createInvite(site.space, { level: "WRITE" });
  site.watch();

  const SPACE = "/api/spaces/:space";
  const ITEMS = `${SPACE}/collections/:collection/items`;
  /** The body for each route that is meant to change something. */
  const bodies: Record<string, unknown> = {
    [`POST ${TOKEN_PATH}`]: { principal: alice },
    "POST /api/spaces": { parent: site.space },
    [`DELETE ${SPACE}`]: undefined,
    [`PUT ${SPACE}/documents/:id`]: {},
    [`DELETE ${SPACE}/documents/:id`]: undefined,
    [`PATCH ${SPACE}/documents/:id`]: {},
    [`PATCH ${ITEMS}/:id`]: {},
    [`POST ${SPACE}/commit`]: {
      writes: [{ id: "own", scope: "user", set: 1 }, { id: "note", merge: {} }],
    },
    [`POST ${ITEMS}`]: {},
    [`PUT ${ITEMS}/:id`]: {},
    [`DELETE ${ITEMS}/:id`]: undefined,
    [`PUT ${SPACE}/access/:principal`]: { level: "WRITE" },
    [`DELETE ${SPACE}/access/:principal`]: undefined,
    [`POST ${SPACE}/invites`]: { level: "WRITE" },
    [`DELETE ${SPACE}/invites/:id`]: undefined,
    [`POST ${SPACE}/join`]: { secret: "A".repeat(43) },
    [`POST ${SPACE}/blobs`]: "mine",
    [`POST ${SPACE}/blobs/collect`]: {},
    [`DELETE ${SPACE}/blobs/:hash`]: undefined,
    [`POST ${SPACE}/pieces`]: { pattern: "portal" },
    [`POST ${SPACE}/pieces/:piece/handlers/:name`]: "mine",
    "PUT /api/disabled/:principal": undefined,
    "DELETE /api/disabled/:principal": undefined,
  };
  const table = httpRoutes(server, () => undefined as never).routes
    .filter(({ method }) => method !== "ALL").map(({ method, path }) => `${method} ${path}`);
  assertCovers(bodies, table.filter((route) => !route.startsWith("GET")));
  for (const route of new Set(table)) {
    const [method, pattern] = route.split(" ");
    const ids = pattern.includes("invites") ? [invite.id] : ["note", "root"];
    for (const [i, id] of ids.entries()) {
      const collection = ["shared", "root:comments"][i];
      const name = (pattern.includes("outputs") ? ["seen", "texts"] : ["rename", "close"])[i];
      const piece = ["other", "root"][i];
      const values = { space: site.space, id, collection, principal: alice, hash, piece, name };
      const path = pattern.replace(/:(\w+)/g, (_, key) => values[key as keyof typeof values]);
      const headers = { "content-type": "application/merge-patch+json" };
      const answer = await outcome(reader.send(method, path, bodies[route], headers));
      // A secret that no invite has is bad input. Every other attempt must get as far as a denial.
      assert(
        method === "GET" || /^40[13]|^400 invite$/.test(answer),
        `${route} answered ${answer}`,
      );
      assertEquals([route, site.changed], [route, []]);
    }
  }
  await owner.write(`/api/spaces/${site.space}/documents/note`, "hers");
  assertEquals(site.changed.splice(0), [":note"]);

  const { call } = pieceAt(reader, site.space);
  const strays = [
    "plain",
    "shared",
    "sibling",
    "link",
    "piece",
    "space",
    "grant",
    "inner",
    "caught",
  ];
  for (
    const [name, event] of [
      ...strays.map((kind) => ["stray", kind]),
      ["away", site.space],
    ]
  ) {
    const answer = await outcome(call(name, event));
    assertEquals([name, event, answer, site.changed], [name, event, "403 level", []]);
  }
  assertEquals(await outcome(call("pin", "hi")), "200");
  assertEquals(site.changed.sort(), [`!reader ${bob}`, ":root"]);
});
