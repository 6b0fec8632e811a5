import type { Sender } from "../../protocol/threads/serving_messages.ts";
import { runSynchronously } from "../../protocol/transaction/run.ts";
import { sinkDerived } from "../pieces/output_sink.ts";
import { Readable } from "../cells/readable.ts";
import { Runtime } from "../runtime.ts";
import { ActorStorage, type Shared } from "./actor_storage.ts";

/** Each round follows links one step further, or makes a space or its root. */
const MAX_ROUNDS = 64;

/** Derives a piece's values once, as an actor, so that the spaces which they name are made. */
export async function allocateFor(
  shared: Shared,
  { actor, space }: Sender,
  piece: string,
): Promise<void> {
  const storage = new ActorStorage(shared, { actor, admittedTo: space, purpose: "allocation" });
  using runtime = new Runtime(storage, shared);
  let loading = true;
  const stop = sinkDerived(runtime, () => {
    const opened = runtime.pieces.open(space, piece);
    for (const output of typeof opened === "object" ? Object.values(opened.outputs) : []) {
      // An output that throws must not keep the spaces of the other outputs from being made.
      if (output instanceof Readable) runSynchronously(() => output.get(), "A computation");
    }
    return undefined;
  }, ({ phase }) => loading = phase === "loading" || phase === "partial");
  for (let round = 0; round < MAX_ROUNDS && (loading || runtime.allocations.idle()); round++) {
    await runtime.allocations.idle();
    await storage.synced();
    runtime.scheduler.flush();
  }
  stop();
  storage.close();
}
