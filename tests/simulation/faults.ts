import { diskFull, storeBusy } from "../support/faulty_store.ts";
import { pick } from "../support/mutate.ts";
import type { World } from "../support/world.ts";
import type { Checker } from "./checker.ts";
import type { Stalls } from "./stalls.ts";
import type { Stage } from "./workload.ts";

/** Three silent beats, the one in progress, and the way to the host. */
const SILENCE_DEADLINE = 21_000;

/** Whom faults strike, and where they are reported. */
type Target = Pick<Stage, "random" | "people" | "served"> & {
  readonly checker: Pick<Checker, "count" | "fail">;
};

/** Makes things go wrong. Every fault ends within 26 s, except that a muted socket stays mute. */
export class Faults {
  readonly #world: World;
  readonly #stage: Target;
  readonly #stalls: Stalls | undefined;
  /** The chance that a call to the store goes wrong. */
  #storeTrouble = 0;
  #afterNextWrite: (() => void) | undefined;

  /** `stalls` is needed only if the stage is served. */
  constructor(world: World, stage: Target, stalls?: Stalls) {
    this.#world = world;
    this.#stage = stage;
    this.#stalls = stalls;
    const { random, checker } = stage;
    const wait = (ms: number) => new Promise<void>((resolve) => world.clock.after(ms, resolve));
    world.faults.intercept = async (call, perform) => {
      if (random() < 0.5) await wait(random() * 20);
      const trouble = random() < this.#storeTrouble &&
        pick(random, ["busy", "lost", "full", "stall"]);
      if (trouble) checker.count(`store ${trouble}`);
      if (trouble === "busy") throw storeBusy();
      if (trouble === "full" && (call === "write" || call === "expire")) throw diskFull();
      if (trouble === "stall") await wait(random() * 8_000);
      const result = await perform();
      if (call === "write") this.#afterNextWrite?.();
      if (trouble === "lost") throw storeBusy();
      if (random() < 0.5) await wait(random() * 20);
      return result;
    };
  }

  /** Causes one fault. Returns what it was. */
  strike(): string {
    const world = this.#world;
    const { random, people, checker, served } = this.#stage;
    const person = pick(random, people);
    const { link, clock, client } = person;
    const { wire } = link;
    const aWhile = () => pick(random, [30, 500, 25_000]) * random();
    const later = (job: () => void) => world.clock.after(aWhile(), job);
    const crash = () => {
      this.#afterNextWrite = undefined;
      world.crash();
      later(() => world.server || world.start());
    };
    const kind = pick(random, [
      ...["drop", "drop", "lost replies", "half-open", "mute", "stall", "unplug", "sleep"],
      ...["crash", "store", "clock jump", "busy host"],
      ...served ? ["slow handler", "slow handler", "crash in an event", "crash after effects"] : [],
      ...served ? ["short stall", "long stall"] : [],
    ]);
    checker.count(kind);
    switch (kind) {
      case "drop":
        wire.drop();
        break;
      case "lost replies":
        wire.down.hold();
        later(() => wire.drop());
        break;
      case "half-open":
        wire.abandon();
        later(() => wire.up.release());
        break;
      case "mute":
        wire.mute();
        world.clock.after(SILENCE_DEADLINE + 1_000, () => {
          const silent = world.clock.elapsed - wire.down.lastArrival > SILENCE_DEADLINE;
          const online = link.wire === wire && client.connection.state.status === "online";
          if (silent && online && !clock.hasSlept) {
            checker.fail(7, "a dead link shows online");
          }
        });
        break;
      case "stall": {
        const pipe = pick(random, [wire.up, wire.down]);
        pipe.hold();
        later(() => pipe.release());
        break;
      }
      case "unplug":
        link.unplug();
        later(() => link.blocked = false);
        break;
      case "sleep":
        clock.sleep();
        wire.mute();
        later(() => clock.wake());
        break;
      case "crash":
        crash();
        break;
      case "slow handler":
        this.#stalls!.delay(pick(random, ["toHost", "toWorker"] as const), aWhile());
        break;
      case "short stall":
      case "long stall":
        this.#stalls!.stop(kind === "long stall" ? "long" : "short");
        break;
      case "crash in an event":
        this.#stalls!.delay("toHost", 300);
        world.clock.after(random() * 300, crash);
        break;
      case "crash after effects":
        this.#afterNextWrite = crash;
        world.clock.after(1_000, () => this.#afterNextWrite = undefined);
        break;
      case "store":
        this.#storeTrouble = pick(random, [0.1, 0.5, 1]);
        later(() => this.#storeTrouble = 0);
        break;
      case "clock jump":
        pick(random, [world.clock, clock]).skew = (random() - 0.5) * 1e11;
        break;
      case "busy host": {
        const pipe = pick(random, [person.thread.toHost, person.thread.toWorker]);
        pipe.hold();
        world.clock.after(random() * 300, () => pipe.release());
      }
    }
    return `${kind} (client ${people.indexOf(person)})`;
  }
}
