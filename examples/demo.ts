// `deno task demo`: a server and two clients. Every line of Bob's is printed by a real event.
import { type CellState, Identity, RuntimeClient } from "@postern/runtime";
import { serve } from "@postern/runtime/server";

interface Note {
  text: string;
}

const folder = await Deno.makeTempDir({ prefix: "postern-demo-" });
try {
  await using server = await serve({ port: 0, store: `${folder}/demo.db`, log: () => {} });
  const connect = async () =>
    await RuntimeClient.connect({ url: server.url, identity: await Identity.generate() });
  await using alice = await connect();
  await using bob = await connect();

  const step = (text: string) => console.log(`\n${text}`);
  const bobSees = (text: string) => console.log(`  Bob: ${text}`);
  const describe = (state: CellState<Note>) =>
    state.status === "ready"
      ? `note is ready, "${state.value.text}"`
      : `note is ${state.status}${"error" in state ? ` (${state.error.name})` : ""}`;
  const next = (type: "spaceaccesslost" | "spaceaccessrestored") =>
    new Promise((resolve) => bob.addEventListener(type, resolve, { once: true }));

  step("1. Alice shares a space with Bob");
  const space = await alice.createSpace({ grants: { [bob.principal]: "READ" } });
  const note = alice.cell<Note>(space, "note");
  await note.set({ text: "hi" });
  bob.cell<Note>(space, "note").subscribe((state) => bobSees(describe(state)));
  bob.spaceAccess(space).subscribe((level) => level && bobSees(`level is ${level}`));
  bob.addEventListener("spaceaccesslost", ({ type }) => bobSees(`event ${type}`));
  bob.addEventListener("spaceaccessrestored", ({ type }) => bobSees(`event ${type}`));
  await bob.synced();

  step("2. Alice edits the note");
  await note.key("text").set("hi, Bob");
  await bob.synced();

  step("3. Alice revokes Bob, and edits again");
  await Promise.all([next("spaceaccesslost"), alice.revokeSpaceAccess(space, bob.principal)]);
  await note.key("text").set("written while Bob was out");

  step("4. Bob retries");
  bobSees(`retry was ${await bob.retrySpaceAccess(space)}`);

  step("5. Alice lets Bob back in, and Bob does nothing");
  await Promise.all([
    next("spaceaccessrestored"),
    alice.grantSpaceAccess(space, bob.principal, "WRITE"),
  ]);

  step("6. Both clients close");
} finally {
  await Deno.remove(folder, { recursive: true });
}
