import type { HeldEvent } from "../../protocol/threads/serving_messages.ts";
import { runSynchronously } from "../../protocol/transaction/run.ts";
import { allocationsOf } from "../pieces/allocations.ts";
import { sinkDerived } from "../pieces/output_sink.ts";
import { Readable } from "../cells/readable.ts";
import { Runtime } from "../runtime.ts";
import { ActorStorage, type Shared } from "./actor_storage.ts";

/** Each round follows links one step further, or makes a space or its root. */
const MAX_ROUNDS = 64;

/** Derives a piece's values once, as an actor, so that the spaces which they name are made. */
export async function allocateFor(
  shared: Shared,
  event: HeldEvent,
  piece: string,
): Promise<void> {
  const { actor, actor: { principal }, space } = event.sender;
  const suspect = { principal, work: { space, piece, name: "inSpace" }, event };
  const storage = new ActorStorage(shared, { actor, admittedTo: space, purpose: "allocation" });
  using runtime = new Runtime(storage, shared);
  runtime.scheduler.defer = (flush) => shared.time.run(suspect, flush);
  let loading = true;
  const derive = () => {
    const opened = runtime.pieces.open(space, piece);
    for (const output of typeof opened === "object" ? Object.values(opened.outputs) : []) {
      // An output that throws must not keep the spaces of the other outputs from being made.
      if (output instanceof Readable) runSynchronously(() => output.get(), "A computation");
    }
    return undefined;
  };
  const stop = await shared.time.run(
    suspect,
    () =>
      sinkDerived(
        runtime,
        derive,
        ({ phase }) => loading = phase === "loading" || phase === "partial",
      ),
  );
  for (let round = 0; round < MAX_ROUNDS && (loading || allocationsOf(runtime).idle()); round++) {
    await allocationsOf(runtime).idle();
    await storage.synced();
    await shared.time.run(suspect, () => runtime.scheduler.flush());
  }
  stop();
  storage.close();
}
