// A server process with a collection of old items, and the real command to migrate them. The test of
// killed processes and the benchmark both use it.
import { assert, assertEquals } from "@std/assert";
import { createKeyFile } from "../../host/cli/connection/key_file.ts";
import { callServer } from "../../host/client/requests.ts";
import { openLocalClient } from "../../host/controller/local_client.ts";
import { coreOf } from "../../host/core/core.ts";
import { firstState } from "../../host/live/live.ts";
import type { MigrationReport } from "../../host/migrate/mod.ts";
import { Identity, type RuntimeClient } from "../../mod.ts";
import { start } from "../cli/command.ts";
import { ROOT, serverProcess, tempFolder } from "../support/process.ts";
import { Price, Shop } from "./fixture/prices.ts";

/** Whose collection it is, and for a piece's, who runs its pattern. */
export const MODES = ["plain", "unserved", "served"] as const;

const MODULE = `${ROOT}tests/versions/fixture/prices.ts`;
const WRITERS = 4;

const idOf = (i: number) => `i${String(i).padStart(7, "0")}`;
const itemAt = (i: number) => ({ title: `The item with the number ${i}`, price: i + 1, edits: 0 });

export type Rig = Awaited<ReturnType<typeof startRig>>;

export async function startRig(mode: typeof MODES[number], count: number) {
  await using stack = new AsyncDisposableStack();
  const { path } = stack.use(tempFolder());
  const store = ["--store", `${path}/store.db`];
  let server = await serverProcess(["--port", "0", ...store]);
  stack.defer(() => server[Symbol.asyncDispose]());
  const { url, port } = server;
  const restartServer = async () => {
    await server.stop("SIGKILL");
    const patterns = mode === "served" ? ["--patterns", MODULE] : [];
    server = await serverProcess(["--port", port, ...store, ...patterns]);
  };
  const connect = async (identity: Identity) =>
    stack.use(await openLocalClient({ url, identity }, [Shop])).client;

  const identity = await createKeyFile(`${path}/owner.key`);
  const name = mode === "plain" ? "prices" : "root:prices";
  using seeder = await openLocalClient({ url, identity }, [Shop]);
  const space = await seeder.client.createSpace({ grants: { "*": "WRITE" } });
  if (mode !== "plain") await seeder.client.createPiece(space, Shop, { id: "root" });
  for (let from = 0; from < count; from += 2_000) {
    await seeder.client.transact(space, (tx) => {
      for (let i = from; i < Math.min(count, from + 2_000); i++) {
        tx.item(name, idOf(i)).set(itemAt(i));
      }
    });
  }
  await seeder.client.close();
  await restartServer();
  const [owner, other] = [await connect(identity), await connect(await Identity.generate())];
  const env = { POSTERN_URL: url, POSTERN_IDENTITY: `${path}/owner.key` };
  const edit = (i: number) =>
    mode === "plain"
      ? other.collection(space, name, { schema: Price }).cell(idOf(i)).key("edits").increment()
      : other.piece<typeof Shop>(space).handlers.edit(idOf(i));
  const owned = stack.move();
  return {
    count,
    space,
    name,
    owner,
    other,
    edit,
    restartServer,
    migrate: () => start(["schema", "migrate", MODULE, "--json"], { env }),
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

/** Runs the command to its end, which must leave nothing. */
export async function reportOf(command: ReturnType<Rig["migrate"]>): Promise<MigrationReport> {
  const { code, stdout, stderr } = await command.ended;
  assertEquals(code, 0, stdout + stderr);
  return JSON.parse(stdout);
}

/**
 * Kills the command at 40% of the items, and the server at 60%, while writers edit items all over
 * the collection. Then checks every item, and returns how many edits were made.
 */
export async function killAndResume(rig: Rig): Promise<number> {
  const edits = new Map<number, number>();
  let isOver = false;
  // The writers edit only odd items, so an even one shows how far the migration has come.
  const write = async () => {
    for (let n = 0; !isOver && n < rig.count; n++) {
      const i = 2 * Math.floor(Math.random() * rig.count / 2) + 1;
      await rig.edit(i);
      edits.set(i, (edits.get(i) ?? 0) + 1);
    }
  };
  const reached = async (share: number, { ended }: ReturnType<Rig["migrate"]>) => {
    const id = `item:${rig.name}/${idOf(2 * Math.floor(share * rig.count / 2))}`;
    const cell = rig.owner.cell<object>(rig.space, id);
    const seen = firstState(
      cell,
      (state) => state.status === "ready" && "$schemaVersion" in state.value,
    );
    const early = await Promise.race([seen.then(() => undefined), ended]);
    assertEquals(early, undefined, `The command ended too early: ${early?.stderr}`);
  };
  const writers = Promise.all(Array.from({ length: WRITERS }, write));
  try {
    await using first = rig.migrate();
    await reached(0.4, first);
    assertEquals((await first.stop("SIGKILL")).stdout, "");
    await using second = rig.migrate();
    await reached(0.6, second);
    await rig.restartServer();
    const { migrated } = await reportOf(second);
    assert(migrated > 0 && migrated <= 0.6 * rig.count, `The second run migrated ${migrated}`);
    assert(second.stderr.text.includes("Connected again"), "The server was killed too late");
  } finally {
    isOver = true;
    await writers;
  }
  let i = 0;
  for await (const value of storedItems(rig.owner, rig.space)) {
    const item = itemAt(i);
    const expected = { ...item, price: 100 * item.price, edits: edits.get(i++) ?? 0 };
    assertEquals(value, { ...expected, $schemaVersion: 2 });
  }
  assertEquals(i, rig.count);
  assert(edits.size > 0);
  return edits.values().reduce((sum, count) => sum + count);
}

/** The items as an export has them, which runs no migration. */
async function* storedItems(owner: RuntimeClient, space: string): AsyncGenerator<unknown> {
  let after: string | undefined;
  do {
    const page = await callServer(coreOf(owner), { space, kind: "export", args: { after } });
    for (const { id, value } of page.documents) if (id.startsWith("item:")) yield value;
    after = page.next;
  } while (after);
}
