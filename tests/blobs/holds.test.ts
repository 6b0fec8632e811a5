import { assert, assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { startTest } from "../../host/testing/mod.ts";
import { AuthorizationError, LimitError, ValidationError } from "../../mod.ts";
import { holdName } from "../../protocol/blobs/holds.ts";
import { idOf } from "../../protocol/document/document_name.ts";
import { attachments, handler, pattern } from "../../runner/builder/mod.ts";

const folderFor = (needs: "READ" | "WRITE") =>
  pattern({ name: needs, state: z.object({}) }, () => {
    const files = attachments({ needs, maxBytes: 10 });
    return {
      attach: handler((hash: string) => files.hold(hash), { needs }),
      detach: handler((hash: string) => files.release(hash), { needs }),
    };
  });
const [Staff, Public] = [folderFor("WRITE"), folderFor("READ")];

async function start(served: boolean) {
  const test = await startTest({
    patterns: [Staff, Public],
    participants: { owner: "OWNER", ann: "WRITE", ben: "WRITE", guest: "READ" },
    served,
  });
  const { space, participants: { owner } } = test;
  await owner.createPiece(space, Staff, { id: "root" });
  const exists = async (hash: string) => !!await owner.getBlob(space, hash);
  return { ...test, ...test.participants, exists };
}

const refusal = async (call: Promise<unknown>) =>
  (await assertRejects(() => call, AuthorizationError)).code;

for (const served of [false, true]) {
  Deno.test(`a held blob goes with its last hold, and not before (served: ${served})`, async () => {
    await using test = await start(served);
    const { space, owner, ann, ben, exists } = test;
    const { attach, detach } = ann.piece<typeof Staff>(space).handlers;
    const { hash } = await ann.putBlob(space, "file");
    assertEquals([await attach(hash), await attach(hash)], [4, 4]);
    for (const client of [ann, ben, owner]) {
      assertEquals(await refusal(client.deleteBlob(space, hash)), "held");
    }
    assertEquals(await refusal(ann.deleteBlob(space, hash, { force: true })), "level");
    assertEquals((await owner.collectBlobs(space, { all: true, grace: 0 })).collected, []);
    await detach(hash);
    assert(await exists(hash));
    await detach(hash);
    assert(!await exists(hash));
    assertEquals((await assertRejects(() => attach(hash), ValidationError)).code, "absent");

    await ann.putBlob(space, "file");
    await attach(hash);
    await owner.deleteBlob(space, hash, { force: true });
    assert(!await exists(hash));
    await detach(hash);
  });
}

Deno.test("a hold that was decided before a delete does not commit after it", async () => {
  const hasRun = Promise.withResolvers<void>();
  let afterHold = () => {};
  const Slow = pattern({ name: "slow", state: z.object({}) }, () => {
    const files = attachments();
    return { attach: handler((hash: string) => (files.hold(hash), afterHold())) };
  });
  await using test = await startTest({
    patterns: [Slow],
    participants: { owner: "OWNER", ann: "WRITE" },
    served: false,
  });
  const { space, participants: { owner, ann } } = test;
  const piece = await ann.createPiece(space, Slow);
  const { hash } = await owner.putBlob(space, "file");
  afterHold = () => {
    afterHold = () => {};
    hasRun.resolve(ann.cutLink());
  };
  const late = piece.handlers.attach(hash);
  late.catch(() => {});
  await hasRun.promise;
  await owner.deleteBlob(space, hash);
  await ann.restoreLink();
  assertEquals((await assertRejects(() => late, ValidationError)).code, "absent");
});

Deno.test("uploading the same bytes gives no power over another's blob", async () => {
  await using test = await start(false);
  const { space, owner, ann, ben, exists } = test;
  const { hash } = await ann.putBlob(space, "file");
  assertEquals(await refusal(ben.deleteBlob(space, hash)), "uploader");
  for (const other of [ben, owner]) {
    await other.putBlob(space, "file");
    await other.deleteBlob(space, hash);
    assert(await exists(hash));
  }
  await ben.putBlob(space, "file");
  await ann.deleteBlob(space, hash);
  assert(await exists(hash));
  await owner.deleteBlob(space, hash);
  assert(!await exists(hash));
});

Deno.test("a reader attaches only where a served piece allows it, and deletes nothing of others'", async () => {
  await using test = await start(true);
  const { space, owner, ann, guest, exists } = test;
  await owner.createPiece(space, Public, { id: "inbox" });
  for (const piece of [undefined, "missing"]) {
    const upload = () => guest.putBlob(space, "mine", { piece });
    const error = await assertRejects(upload, AuthorizationError, `piece "${piece ?? "root"}"`);
    assertEquals(error.code, "level");
  }
  const put = (text: string) => guest.putBlob(space, text, { piece: "inbox" });
  assertEquals((await assertRejects(() => put("x".repeat(11)), LimitError)).code, "maxBytes");
  const { attach, detach } = guest.piece<typeof Public>(space, "inbox").handlers;
  const { hash } = await put("mine");
  assertEquals(await attach(hash), 4);
  assertEquals(await refusal(ann.cell(space, idOf(holdName("inbox", hash))).set({})), "served");
  await detach(hash);
  assert(!await exists(hash));

  const staffs = await ann.putBlob(space, "staff's");
  await put("staff's");
  await attach(staffs.hash);
  await detach(staffs.hash);
  assertEquals(await refusal(guest.deleteBlob(space, staffs.hash)), "level");
  const stray = await put("stray");
  const grace = "1d" as unknown as number;
  await assertRejects(() => owner.collectBlobs(space, { grace }), ValidationError, "milliseconds");
  assertEquals(await owner.collectBlobs(space, { grace: 0 }), {
    collected: [stray],
    spared: [staffs],
  });
});

Deno.test("a hold that is written before its blob, as an import does, holds it", async () => {
  await using test = await start(false);
  const { space, owner } = test;
  const { hash } = await owner.putBlob(owner.principal, "file");
  await owner.cell(space, idOf(holdName("root", hash))).set({ count: 1 });
  await owner.putBlob(space, "file");
  assertEquals(await refusal(owner.deleteBlob(space, hash)), "held");
});

for (const served of [false, true]) {
  Deno.test(`the last release keeps a blob that a document names (served: ${served})`, async () => {
    await using test = await start(served);
    const { space, owner, ann, exists } = test;
    const { attach, detach } = ann.piece<typeof Staff>(space).handlers;
    const [logo, other] = [await ann.putBlob(space, "logo"), await ann.putBlob(space, "other")];
    await Promise.all([attach(logo.hash), attach(other.hash)]);
    await owner.cell(space, "brand").set({ logo: logo.hash });
    await Promise.all([detach(logo.hash), detach(other.hash)]);
    assertEquals([await exists(logo.hash), await exists(other.hash)], [true, false]);
    await owner.cell(space, "brand").delete();
    assertEquals((await owner.collectBlobs(space, { grace: 0 })).collected, [logo]);
  });
}
