import { assert, assertEquals, assertInstanceOf, assertRejects } from "@std/assert";
import { AuthGate, HttpError } from "../../host/gate/mod.ts";
import type { DID } from "../../mod.ts";
import { at, type CompanySite, companySite } from "./company_site.ts";
import { eventsOf, type ServerEvent } from "./events.ts";
import { outcome } from "./site.ts";

type Events = Awaited<ReturnType<typeof eventsOf>>;
type Name = "org" | "backend" | "eng" | "project";

const NAMES: readonly Name[] = ["org", "backend", "eng", "project"];

/** The ways in which Dana loses the project, and all that she loses by each. */
const REMOVALS: Record<
  string,
  { loses: readonly Name[]; remove(site: CompanySite): Promise<unknown> }
> = {
  "a removal from a nested group": {
    loses: ["backend", "eng", "project"],
    remove: ({ admin, danaIn, backend }) => admin.write(danaIn(backend)),
  },
  "a removal from the organisation": {
    loses: NAMES,
    remove: ({ admin, danaIn, org }) => admin.write(danaIn(org)),
  },
  "a group's deletion": {
    loses: ["eng", "project"],
    remove: ({ admin, eng }) => admin.write(at(eng)),
  },
  "the end of a group's entry": {
    loses: ["eng", "project"],
    async remove({ admin, eng, backend, clock }) {
      await admin.write(at(eng, `/access/group:${backend}`), {
        level: "READ",
        until: clock.now() + 1_000,
      });
      await clock.advance(1_000);
    },
  },
};

/** Dana's access stream. Without an id it starts now, and its `ready` is taken. */
async function accessStream({ dana }: CompanySite, id?: string) {
  const events = await eventsOf(
    dana.fetch("/api/events", id ? { headers: { "last-event-id": id } } : {}),
  );
  return Object.assign(events, { start: id ?? (await events.next())!.id! });
}

/** The events before the one about `last`, which a test grants to show that no others are to come. */
async function eventsBefore(last: DID, events: Events): Promise<ServerEvent[]> {
  const taken: ServerEvent[] = [];
  for (let event; (event = (await events.next())!) && spaceOf(event) !== last;) taken.push(event);
  return taken;
}

const spaceOf = ({ data }: ServerEvent) => (data as { space: DID }).space;
const summary = (events: ServerEvent[]) =>
  events.map((event) => `${event.type} ${spaceOf(event)}`).sort();

for (const [name, { loses, remove }] of Object.entries(REMOVALS)) {
  Deno.test(`${name} ends streams in order, and is on the access stream, also when resumed`, async () => {
    await using site = await companySite();
    const { admin, dana, project } = site;
    const item = at(project, "/collections/tasks/items/a");
    await admin.write(item, "first");
    await using access = await accessStream(site);
    await using document = await eventsOf(dana.fetch(`${item}/events`));
    await using query = await eventsOf(dana.fetch(at(project, "/collections/tasks/query/events")));
    await admin.write(item, "before");
    await remove(site);
    await admin.write(item, "after");

    const denial = ["denied", await (await dana.fetch(item)).json()];
    const values = ["first", "before"];
    assertEquals(await document.take(), [...values.map((value) => ["document", value]), denial]);
    assertEquals(await query.take(), [
      ["page", { items: [{ id: "a", value: "first" }] }],
      ["change", { removed: [], items: [{ index: 0, id: "a", value: "before" }] }],
      denial,
    ]);

    const last = await site.create({ [dana.did]: "READ" });
    const live = await eventsBefore(last, access);
    assertEquals(summary(live), loses.map((name) => `revoke ${site[name]}`).sort());
    await using resumed = await accessStream(site, access.start);
    assertEquals(await eventsBefore(last, resumed), live);
    await using later = await accessStream(site, live.at(-1)!.id);
    assertEquals(await eventsBefore(last, later), []);
  });
}

Deno.test("a grant in the organisation brings back each space, with its level and parent", async () => {
  await using site = await companySite();
  const { admin, dana, org, project, danaIn } = site;
  await admin.write(danaIn(org));
  await using access = await accessStream(site);
  // She is out of the organisation, so a grant below it is no news.
  await admin.write(danaIn(site.backend), { level: "WRITE" });
  await admin.write(danaIn(org), { level: "READ" });
  const last = await site.create({ [dana.did]: "READ" });
  const live = await eventsBefore(last, access);
  assertEquals(summary(live), NAMES.map((name) => `grant ${site[name]}`).sort());
  assertEquals(live.find((event) => spaceOf(event) === project)!.data, {
    space: project,
    level: "WRITE",
    parent: org,
  });
  // Only the last has an id, so a client that is cut off among them is sent them all again.
  assertEquals(live.map(({ id }) => !!id), [false, false, false, true]);
  await using resumed = await accessStream(site, access.start);
  assertEquals(summary(await eventsBefore(last, resumed)), summary(live));
  assertEquals(await outcome(dana.fetch(at(project, "/documents/note/events"))), "200");
});

Deno.test("a removal from a nested group cuts a download short, and ends a gate's stream", async () => {
  await using site = await companySite();
  const { admin, dana, project, url } = site;
  // More than the sockets between them can hold.
  const stored = await admin.fetch(at(project, "/blobs"), {
    method: "POST",
    body: new Uint8Array(2 ** 25),
  });
  const download = await dana.fetch(at(project, `/blobs/${(await stored.json()).hash}`));
  assertEquals(download.status, 200);

  using stack = new DisposableStack();
  const gate = stack.adopt(new AuthGate({ url, token: () => dana.token }), (gate) => gate.close());
  const note = at(project, "/documents/note");
  const heard: string[] = [];
  const [opened, ended] = [Promise.withResolvers<void>(), Promise.withResolvers<unknown>()];
  gate.events(`${note}/events`).subscribe(({ type, data }) => {
    heard.push(type === "document" ? data : type);
    opened.resolve();
  }, ended.resolve);
  await opened.promise;
  await admin.write(note, 1);
  await admin.write(site.danaIn(site.backend));
  await admin.write(note, 2);

  await assertRejects(() => download.bytes(), TypeError);
  const error = await ended.promise;
  assertInstanceOf(error, HttpError);
  assertEquals([heard, error.status], [["absent", "1", "denied"], 403]);
});

Deno.test("what a stream or a list of spaces holds of a tree counts towards queryMemory", async () => {
  await using site = await companySite({ limits: { queryMemory: 30_000 } });
  const { admin, dana, org } = site;
  await using first = await eventsOf(admin.send("GET", "/api/events"));
  await using danas = await eventsOf(dana.send("GET", "/api/events"));
  for (let i = 0; i < 20; i++) await site.create({}, org);
  assert((await first.take(21)).length < 21);
  for (const path of ["/api/events", "/api/spaces"]) {
    const response = await admin.send("GET", path);
    assertEquals((await response.json()).code, "queryMemory");
  }
  await admin.write(site.danaIn(site.project));
  assertEquals((await danas.take(2)).map(([type]) => type), ["ready", "revoke"]);
  assertEquals((await (await dana.send("GET", "/api/spaces")).json()).length, 3);
});
