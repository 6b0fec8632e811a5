// `client.js URL`: the main job, through a real worker thread. It must end by itself.
import assert from "node:assert/strict";
import process from "node:process";
import { AuthorizationError, ClosedError, Identity, RuntimeClient } from "@postern/runtime";

const url = process.argv[2];
const connect = async () => RuntimeClient.connect({ url, identity: await Identity.generate() });
const next = (client, type) => new Promise((resolve) => client.addEventListener(type, resolve));

const [alice, bob] = [await connect(), await connect()];
const space = await alice.createSpace({ grants: { [bob.principal]: "READ" } });
await alice.cell(space, "note").set({ text: "hé 🙂" });
const note = bob.cell(space, "note");
const stop = note.subscribe(() => {});
assert.deepEqual(await note.get(), { text: "hé 🙂" });

const lost = next(bob, "spaceaccesslost");
await alice.revokeSpaceAccess(space, bob.principal);
assert.equal((await lost).space, space);
await assert.rejects(note.get(), AuthorizationError);
assert.equal(await bob.retrySpaceAccess(space), "refused");
const restored = next(bob, "spaceaccessrestored");
await alice.grantSpaceAccess(space, bob.principal, "WRITE");
await restored;
stop();

const long = "x".repeat(600_000);
await bob.cell(space, "long").set(long);
assert.equal(await alice.cell(space, "long").get(), long);

const items = alice.collection(space, "items");
await Promise.all([3, 1, 2].map((n) => items.add({ n })));
const first = await items.query({ orderBy: "n", limit: 2 }).get();
const second = await items.query({ orderBy: "n", after: first.next }).get();
assert.deepEqual([...first.items, ...second.items].map(({ value }) => value.n), [1, 2, 3]);

for (const content of ["a file", new Blob([long]).stream()]) {
  const { hash, size } = await alice.putBlob(space, content);
  assert.equal((await (await bob.getBlob(space, hash)).text()).length, size);
}

const { hash } = await alice.putBlob(space, long);
const unread = await bob.getBlob(space, hash);
await bob.signOut();
await assert.rejects(unread.text(), ClosedError);

const seed = Uint8Array.from({ length: 32 }, (_, index) => index);
console.log((await Identity.fromSeed(seed)).did);
await Promise.all([alice.close(), bob.close()]);
