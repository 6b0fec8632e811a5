import type { DID, Level } from "../mod.ts";
import { accessListName, viewName } from "../protocol/document/document_name.ts";
import { directoryOf } from "../protocol/access/directory.ts";
import { jsonSize, storedBytes } from "../storage/server/cache/json_size.ts";
import { fixture, type Rig, SETTING } from "./support/rig.ts";

const BATCH = 1_000;
const person = (i: number): DID => `did:example:person-${String(i).padStart(40, "0")}`;

/** Stores what `createSpace` would, without making a key for each space. */
async function fill(rig: Rig, spaces: number, ownerOf: (i: number) => DID): Promise<void> {
  for (let first = 0; first < spaces; first += BATCH) {
    const batch = Array.from({ length: BATCH }, (_, i) => {
      const [space, owner] = [`did:example:${crypto.randomUUID()}` as DID, ownerOf(first + i)];
      const list = { [owner]: "OWNER" };
      return { space, owner, list, key: accessListName(space), size: jsonSize(list) };
    });
    await rig.server.tasks.add(({ store }) =>
      store.write({
        documents: batch.map(({ list, ...head }) => ({
          ...head,
          version: "a.1",
          patch: [["set", [], list]],
        })),
        watermarks: [],
        spaces: batch.map(({ space, owner, key, size }) => ({
          space,
          creator: owner,
          bytes: storedBytes(key, size),
        })),
        access: batch.map(({ space, owner }) => ({
          space,
          grantee: owner,
          level: "OWNER",
          cause: "creation",
        })),
      })
    );
  }
}

for (const mine of [10, 1_000]) {
  for (const spaces of [1_000, 100_000]) {
    const filled = fixture(async (rig) => {
      const storage = await rig.newStorage();
      const { principal } = storage;
      await fill(rig, spaces, (i) => i % (spaces / mine) === 0 ? principal : person(i));
      const directory = storage.open(directoryOf(principal));
      directory.hold();
      await storage.synced();
      return { storage, directory };
    });

    // `client.spaces()` keeps its view for a while, so this goes below it to load the view afresh.
    Deno.bench(`on a server of ${spaces} spaces`, {
      group: `load a list of ${mine} spaces (${SETTING})`,
      baseline: spaces === 1_000,
      n: 300,
      warmup: 100,
    }, async (bench) => {
      const { storage, directory } = await filled();
      const name = viewName("spaces");
      if (directory.find(name)) throw new Error("The last round's list is still there");
      bench.start();
      const stop = directory.observe(name, () => {});
      await storage.synced();
      bench.end();
      if (Object.keys(directory.find(name)!.value!).length !== mine) throw new Error("Wrong list");
      stop();
      await storage.synced();
    });
  }
}

for (const ending of [false, true]) {
  for (const members of [10, 10_000]) {
    const listed = fixture(async ({ owner }) => {
      const grants = Object.fromEntries(
        Array.from({ length: members - 1 }, (_, i) => [person(i), "READ" as Level]),
      );
      const space = await owner.createSpace({ grants });
      const options = ending ? { until: Date.now() + 86_400_000 } : {};
      await owner.transact(space, (tx) => {
        for (const member in grants) tx.grantSpaceAccess(member, "READ", options);
      });
      await owner.createInvite(space);
      return { owner, space, options };
    });

    Deno.bench(`in a list of ${members}`, {
      group: `grant${ending ? " with an end, as all others have" : ""} (${SETTING})`,
      baseline: members === 10,
      n: 1_000,
      warmup: 300,
    }, async (bench) => {
      const { owner, space, options } = await listed();
      bench.start();
      await owner.grantSpaceAccess(space, person(-1), "WRITE", options);
      bench.end();
      await owner.revokeSpaceAccess(space, person(-1));
    });
  }
}
