import { assertEquals, assertRejects } from "@std/assert";
import { stub } from "@std/testing/mock";
import { serve } from "../../host/server/mod.ts";
import { AuthorizationError, ClosedError, Identity, ValidationError } from "../../mod.ts";
import { type Credential, PiecesController } from "../../worker.ts";

/** A server, and a space that Alice owns and Bob may read. */
async function startScene() {
  const stack = new AsyncDisposableStack();
  const { url } = stack.use(await serve({ port: 0, store: ":memory:", log() {} }));
  const [alice, bob] = [await Identity.generate(), await Identity.generate()];
  const newSpace = () =>
    PiecesController.createSpace({ url, identity: alice, grants: { [bob.did]: "READ" } });
  const open = async (identity: Credential, space: string) =>
    stack.use(await PiecesController.initialize({ url, identity, space }));
  const space = await newSpace();
  return Object.assign(stack, { url, alice, bob, space, newSpace, open });
}

Deno.test("a controller acts as any signer, reports its connection, and refuses a non-identity", async () => {
  await using scene = await startScene();
  const { url, alice, space } = scene;
  const seen: string[] = [];
  using controller = await PiecesController.initialize({
    url,
    space,
    identity: { did: alice.did, sign: (message) => alice.sign(message) },
    onStatus: ({ status }) => seen.push(status),
  });
  await controller.write("note", 1);
  assertEquals([await controller.read("note"), await controller.get("none", "n")], [1, undefined]);
  controller.close();
  assertEquals([seen.slice(-2), controller.status.status], [["online", "closed"], "closed"]);
  await assertRejects(() => controller.read("note"), ClosedError);
  await assertRejects(() => scene.open(Identity.generate() as never, space), ValidationError);
});

Deno.test("a watch through links shows no gap while a target loads, and ends with a revoke", async () => {
  await using scene = await startScene();
  const { alice, bob, space, open } = scene;
  const [owner, other] = [await open(alice, space), await open(alice, await scene.newSpace())];
  const reader = await open(bob, space);
  const pointTo = async (id: string) => {
    await other.write(id, { text: id });
    await owner.write("pointer", { $link: { space: other.space, id } });
  };
  await pointTo("first");
  const seen: unknown[] = [];
  const listener = (text: unknown) => {
    seen.push(text);
    if (text === "first") pointTo("second");
    else owner.revoke(bob.did);
  };
  const watch = () => reader.watch("pointer", listener, { path: ["text"], follow: true });
  await assertRejects(watch, AuthorizationError);
  assertEquals(seen, ["first", "second"]);

  await owner.grant(bob.did, "READ");
  assertEquals(await reader.read("pointer", { path: ["text"], follow: true }), "second");
});

Deno.test("a controller's write that fails after its wait was aborted is not logged", async () => {
  await using scene = await startScene();
  const reader = await scene.open(scene.bob, scene.space);
  using logged = stub(console, "error");
  const impatient = new AbortController();
  const abandoned = reader.write("note", 1, { signal: impatient.signal });
  impatient.abort();
  await assertRejects(() => abandoned, DOMException);
  await assertRejects(() => reader.write("note", 2), AuthorizationError);
  assertEquals(logged.calls, []);
});
