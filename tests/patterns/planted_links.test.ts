import { assertEquals, assertRejects } from "@std/assert";
import * as fc from "fast-check";
import * as z from "zod";
import { AuthorizationError, type DID } from "../../mod.ts";
import * as p from "../../runner/builder/mod.ts";
import { didOf } from "../support/keys.ts";
import { seeded } from "../support/property.ts";
import { World } from "../support/world.ts";

const SECRET = "only for Alice";
const GUEST = didOf("guest");
const Note = z.object({ text: z.string().default("") });
type NoteLink = p.Link<z.output<typeof Note>>;

const Room = p.pattern({ name: "room", state: Note, start: Note }, (state) => ({
  text: state.key("text"),
  read: p.handler(() => state.key("text").get()),
  invite: p.handler(() => p.grantSpaceAccess(state, GUEST, "READ")),
}));

const BoardState = z.object({
  pinned: z.custom<NoteLink>(p.isLink).optional(),
  copies: z.array(z.unknown()).default([]),
});
const Own = Note.extend({ saved: z.any().optional() });

/** Each handler is innocent: it does what its name says with a link that any member may have set. */
const Board = p.pattern({ name: "board", state: BoardState, user: Own }, (state, { user }) => {
  const notes = p.collection<{ to: NoteLink }>("notes", { of: "space" });
  const [pinned, noted] = [state.key("pinned"), notes.cell("a").key("to")];
  const [saved, drafts] = [
    user.key("saved") as p.Cell<unknown>,
    p.collection("drafts", { scope: "user" }),
  ];
  const text = p.computed(() => pinned.key("text").get());
  const publish = (value: unknown) => state.key("copies").push(value ?? null);
  const invite = (target: p.Target) => p.grantSpaceAccess(target, GUEST, "WRITE");
  return {
    text,
    keep: p.handler((text: string) => user.key("text").set(text)),
    pin: p.handler((link: NoteLink) => pinned.set(link)),
    pinNote: p.handler(() => pinned.set(notes.cell("a").get()!.to)),
    copy: p.handler(() => publish(pinned.get())),
    copyNote: p.handler(() => publish(noted.get())),
    copyComputed: p.handler(() => publish(text.get())),
    copyMembers: p.handler(() => publish(p.spaceMembers(pinned))),
    copyByCall: p.handler(() => publish(Room.at(pinned)?.read())),
    clear: p.handler(() => pinned.key("text").set("")),
    invite: p.handler(() => invite(pinned)),
    inviteByValue: p.handler(() => invite(state.get().pinned)),
    inviteByRebuilt: p.handler(() => invite({ $link: { ...state.get().pinned!.$link } })),
    inviteByQuery: p.handler(() => invite(notes.query()?.items[0].value.to)),
    inviteByCall: p.handler(() => Room.at(pinned)?.invite()),
    remove: p.handler(() => p.revokeSpaceAccess(pinned, didOf("carol"))),
    standup: p.handler(() => {
      const room = Room.inSpace("standup").create();
      invite(room);
      return p.spaceOf(room);
    }),
    other: p.handler(() => p.spaceOf(Room.inSpace("other").create({ text: SECRET }))),
    pinnedLink: p.handler(() => state.get().pinned),
    save: p.handler(() => saved.set(state.get().pinned)),
    saveByUpdate: p.handler(() => user.update((own) => ({ ...own, saved: state.get().pinned }))),
    saveInParts: p.handler(() => {
      saved.set({});
      user.key("saved").key("$link").set(state.get().pinned!.$link);
    }),
    saveComputed: p.handler(() => saved.set([p.computed(() => state.get().pinned)])),
    saveItem: p.handler(() => drafts.add({ to: state.get().pinned })),
    saveChecked: p.handler(() => saved.set(p.follow(pinned, () => true))),
    rename: p.handler(() => user.update((own) => ({ ...own, text: "new" }))),
    copySaved: p.handler(() => publish(saved.get())),
    copyFrom: p.handler((space: DID) =>
      publish(p.follow(pinned, (to) => to.space === space)?.get())
    ),
  };
});

const USES = [
  "copy",
  "copyNote",
  "copyComputed",
  "copyMembers",
  "copyByCall",
  "clear",
  "invite",
  "inviteByValue",
  "inviteByRebuilt",
  "inviteByQuery",
  "inviteByCall",
  "remove",
] as const;

const SAVES = ["save", "saveByUpdate", "saveInParts", "saveComputed", "saveItem"] as const;

/** A piece of a home, whose handlers take a link from a board. */
const Shelf = p.pattern({ name: "shelf", state: BoardState }, (state) => {
  const linkOn = (board: NoteLink) => Board.at(p.follow(board, () => true))?.pinnedLink();
  return {
    keep: p.handler((board: NoteLink) => state.key("copies").push(linkOn(board) ?? null)),
    make: p.handler((board: NoteLink) => void Board.create({ pinned: linkOn(board) })),
    inviteInUpdate: p.handler((board: NoteLink) =>
      p.follow(board as p.Link as p.Link<z.output<typeof BoardState>>, () => true).update(
        (value) => {
          p.grantSpaceAccess(value!.pinned, GUEST, "READ");
          return value;
        },
      )
    ),
    invite: p.handler((board: NoteLink) => {
      const link = linkOn(board);
      if (link) p.grantSpaceAccess(link, GUEST, "READ");
    }),
  };
});

/** Bob can write Alice's board. She has secrets at home, in a space with Carol, and on the board. */
async function boardWorld(served: boolean) {
  const world = new World();
  world.patterns = [Board, Room, Shelf];
  if (served) world.serve(world.patterns);
  const [{ client: alice }, { client: bob }] = [await world.join("alice"), await world.join("bob")];
  const space = await alice.createSpace({ grants: { [bob.principal]: "WRITE" } });
  const board = await alice.createPiece(space, Board, { id: "root" });
  await board.handlers.keep(SECRET);
  const far = await alice.createSpace({ grants: { [didOf("carol")]: "READ" } });
  for (const own of [alice.principal, far]) {
    await alice.createPiece(own, Room, { id: "root", state: { text: SECRET } });
  }
  const hidden = [alice.principal, far, await board.handlers.other() as DID];
  const read = (space: DID, id: string) => alice.cell(space, id).get({ fresh: true });
  return Object.assign(world, {
    alice,
    bob,
    space,
    far,
    hidden,
    board,
    note: (to: p.Link) => bob.cell(space, "item:notes/a").set({ to }),
    pin: (to: p.Link) => bob.piece<typeof Board>(space).handlers.pin(to as NoteLink),
    published: async () => JSON.stringify(await bob.cell(space, "root").get({ fresh: true })),
    privateState: () =>
      Promise.all([
        alice.cell<{ text: string }>(space, "root", { scope: "user" }).key("text").get({
          fresh: true,
        }),
        ...hidden.flatMap((own) => [read(own, "root"), read(own, `of:${own}`)]),
      ]),
  });
}

const rootOf = (space: DID): NoteLink => ({ $link: { space, id: "root" } });

for (const served of [false, true]) {
  const mode = served ? "served" : "unserved";

  Deno.test(`a planted link leads no handler out of shared documents, ${mode}`, async () => {
    await using world = await boardWorld(served);
    const { board: { handlers }, space, far } = world;
    for (const to of [rootOf(far), { $link: { space, id: "root", scope: "user" } } as const]) {
      await world.note(to);
      await handlers.pinNote();
      for (const use of USES) {
        await assertRejects(() => handlers[use](), AuthorizationError, "follow()");
      }
    }
    assertEquals(await world.board.outputs.text.get(), SECRET);

    await world.pin(rootOf(far));
    await assertRejects(() => handlers.copyFrom(space), AuthorizationError, "refused");
    assertEquals((await world.published()).includes(SECRET), false);
    await handlers.copyFrom(far);
    assertEquals((await world.published()).includes(SECRET), true);
  });

  Deno.test(`a handler can't copy a planted link to where it would be trusted, ${mode}`, async () => {
    await using world = await boardWorld(served);
    const { alice, board: { handlers }, space, far } = world;
    const shelf = await alice.createPiece(alice.principal, Shelf);
    await world.pin(rootOf(far));
    await alice.synced();
    for (const save of SAVES) {
      await assertRejects(() => handlers[save](), AuthorizationError, "follow()");
    }
    for (const use of ["invite", "inviteInUpdate", "keep", "make"] as const) {
      // Each use gets a link that no other has read.
      await world.pin(rootOf(far));
      await alice.synced();
      await assertRejects(
        () => shelf.handlers[use](rootOf(space)),
        AuthorizationError,
        "follow()",
      );
    }
    await Promise.all([handlers.saveChecked(), handlers.rename(), handlers.copySaved()]);
    assertEquals((await world.published()).includes(SECRET), true);

    await world.pin({ $link: { space, id: "hop" } });
    await alice.synced();
    await Promise.all([handlers.save(), handlers.saveItem(), shelf.handlers.keep(rootOf(space))]);
  });

  Deno.test(`a link in a home leads anywhere, until the home has had another writer, ${mode}`, async () => {
    await using world = await boardWorld(served);
    const { alice, alice: { principal: home }, bob, far } = world;
    const { handlers } = await alice.createPiece(home, Board);
    await handlers.pin(rootOf(far));
    await alice.grantSpaceAccess(home, "*", "READ");
    await alice.revokeSpaceAccess(home, didOf("carol"));
    await Promise.all([handlers.copy(), handlers.inviteByValue()]);
    const joins = [
      () => alice.grantSpaceAccess(home, bob.principal, "WRITE"),
      async () => bob.acceptInvite((await alice.createInvite(home, { level: "WRITE" })).token),
    ];
    for (const join of joins) {
      await join();
      await assertRejects(() => handlers.copy(), AuthorizationError, "follow()");
      await alice.grantSpaceAccess(home, bob.principal, "READ");
      await assertRejects(() => handlers.copy(), AuthorizationError, "follow()");
      await alice.cell(home, "home:hadWriters", { scope: "user" }).delete();
      await handlers.copy();
    }
  });

  Deno.test(`random links and records move nothing private and change no access, ${mode}`, async () => {
    await using world = await boardWorld(served);
    const { bob, space, hidden, board: { handlers } } = world;
    const before = await world.privateState();
    const signed = await bob.cell(space, "space:other").get() as object;
    const target = fc.constantFrom(space, ...hidden);
    const link = fc.record({
      $link: fc.record({
        space: target,
        id: fc.constantFrom("root", "root", "root", "hop", "space:standup"),
        scope: fc.constantFrom("space" as const, "space" as const, "user" as const),
      }),
    }).map((made) => structuredClone(made));
    const record = fc.tuple(target, fc.constantFrom({}, { seeded: true }, signed))
      .map(([space, rest]) => ({ ...rest, space }));
    const uses = fc.shuffledSubarray(
      [...USES, ...SAVES, "copySaved", "pinNote", "standup"] as const,
      { minLength: 4 },
    );
    const property = fc.asyncProperty(link, link, link, record, uses, async (a, b, c, d, uses) => {
      await Promise.allSettled([
        world.pin(a),
        world.note(b),
        bob.cell(space, "hop").set(c),
        bob.cell(space, "space:standup").set(d),
      ]);
      await world.alice.synced();
      for (const use of uses) await handlers[use]().catch(() => {});
      const published = await world.published();
      assertEquals([SECRET, didOf("carol")].filter((text) => published.includes(text)), []);
      assertEquals(await world.privateState(), before);
    });
    await fc.assert(property, { ...seeded(15), endOnFailure: true });
  });
}

Deno.test("no link leads a write to an access list or a record", async () => {
  await using world = await boardWorld(false);
  for (const id of [`of:${world.space}`, "space:other"]) {
    await world.pin({ $link: { space: world.space, id } });
    await world.alice.synced();
    await assertRejects(() => world.board.handlers.clear(), AuthorizationError, "through a link");
  }
});

Deno.test("a record steers inSpace only if its space was made for it, or the sender accepts it", async () => {
  await using world = await boardWorld(false);
  const { alice, bob, space, far, board: { handlers } } = world;
  const signed = await bob.cell(space, "space:other").get();
  for (const record of [{ space: alice.principal }, signed, { space: far, seeded: true }]) {
    await bob.cell(space, "space:standup").set(record);
    await alice.synced();
    await assertRejects(() => handlers.standup(), AuthorizationError, "planted");
  }
  await alice.cell(space, "space:standup", { scope: "user" }).set({ space: far });
  assertEquals(await handlers.standup(), far);

  await alice.cell(alice.principal, "space:standup").set({ space: far, seeded: true });
  assertEquals(await (await alice.createPiece(alice.principal, Board)).handlers.standup(), far);
});

Deno.test("a guest of a served inSpace can neither take the root's id nor use the root early", async () => {
  const Host = p.pattern({ name: "host", state: z.object({}) }, () => ({
    open: p.handler((gives: boolean) => {
      const grants = { [didOf("bob")]: "WRITE" } as const;
      const room = Room.inSpace("room", { grants }).create({ text: "first" });
      if (!gives) throw new Error("The space is made by now, and its root is not");
      return room;
    }),
  }));
  await using world = new World();
  world.serve([Host, Room]);
  const [{ client: alice }, { client: bob }] = [await world.join("alice"), await world.join("bob")];
  const host = await alice.createPiece(await alice.createSpace(), Host);
  await assertRejects(() => host.handlers.open(false));
  const made = await alice.cell(host.space, "space:room").key("space").get() as DID;
  await assertRejects(() => bob.cell(made, "root").set({ text: "his" }), AuthorizationError);
  await assertRejects(() => bob.createPiece(made, Host, { id: "root" }));
  const room = await bob.createPiece(made, Room, { id: "root", state: { text: "his" } });
  await assertRejects(() => room.handlers.read());
  await host.handlers.open(true);
  assertEquals(await room.handlers.read(), "first");
});
