// What the platform and the libraries cost by themselves.
import * as alien from "alien-signals";
import { type Remote, wrap } from "comlink";
import { Source } from "../../../runner/graph/graph.ts";
import { Scheduler } from "../../../runner/graph/scheduler.ts";
import { ServerProcess } from "../server_process.ts";
import type { FloorCalls } from "./floor_worker.ts";
import { sample, time, times } from "./measure.ts";
import type { Workload } from "./shared.ts";

/** Samples of the microseconds that one `step` takes. */
function microseconds(step: () => unknown): Promise<number[]> {
  return sample(async () =>
    await time(async () => {
      for (let i = 0; i < 500; i++) await step();
    }) * 2
  );
}

const floorWorker = (): Remote<FloorCalls> =>
  wrap(new Worker(import.meta.resolve("./floor_worker.ts"), { type: "module" }));

/** A Comlink call, a WebSocket echo and a SQLite commit in a row, as a write goes. */
export const chained: Workload = async () => {
  await using server = await ServerProcess.start("floor");
  const remote = floorWorker();
  await remote.dial(server.url);
  return await microseconds(() => remote.echo());
};

type Read = () => number;

/** What the graphs below need of a reactive library. `write` returns when all effects have run. */
interface Reactive {
  readonly input: Read;
  write(value: number): void;
  derive(compute: Read): Read;
  effect(read: Read): void;
}

class Input extends Source {
  value = 0;
  release(): void {}
}

const LIBRARIES = {
  postern(): Reactive {
    const [scheduler, source] = [new Scheduler(), new Input()];
    return {
      input: () => (source.track(), source.value),
      write(value) {
        source.value = value;
        source.changed();
        scheduler.flush();
      },
      derive(compute) {
        const action = scheduler.action(compute);
        return () => action.get();
      },
      effect: (read) => void scheduler.sink(read, () => {}),
    };
  },
  alien(): Reactive {
    const input = alien.signal(0);
    const effect = (read: Read) => void alien.effect(() => void read());
    return { input, write: input, derive: alien.computed, effect };
  },
};

const GRAPHS = {
  chain({ input, derive, effect }: Reactive): void {
    effect(times(1_000, () => 0).reduce((above: Read) => derive(() => above() + 1), input));
  },
  fan({ input, derive, effect }: Reactive): void {
    for (let i = 0; i < 1_000; i++) effect(derive(() => input() + i));
  },
  diamond({ input, derive, effect }: Reactive): void {
    const sides = times(1_000, (i) => derive(() => input() + i));
    effect(derive(() => sides.reduce((sum, side) => sum + side(), 0)));
  },
};

export const graph =
  (shape: keyof typeof GRAPHS, library: keyof typeof LIBRARIES): Workload => () => {
    const reactive = LIBRARIES[library]();
    GRAPHS[shape](reactive);
    let value = 0;
    return microseconds(() => reactive.write(++value));
  };
