import { StoreError } from "../../../mod.ts";
import { pick } from "../../support/mutate.ts";
import { TestDevice, type TestTab } from "../../support/test_device.ts";
import type { Person, World } from "../../support/world.ts";
import type { Stage } from "../workload.ts";
import { Arrivals } from "./arrivals.ts";

const MAX_TABS = 3;

/** How often a tab tries another's lock before its own writes go ahead. */
const PATIENCE = 4;

/** One running client of the laptop. */
export interface Tab {
  readonly name: string;
  readonly person: Person;
  /** The time at which it was asked to open. */
  readonly openedAt: number;
  /** Unless the store was too slow when the tab opened, so that it lives in memory. */
  readonly isKeeping: boolean;
  /** Only a tab that keeps no replica has these, since the others ask for stamps from the start. */
  readonly arrivals: Arrivals | undefined;
  state: "running" | "frozen" | "closing" | "gone";
}

interface LaptopOptions {
  /** Whether a new tab keeps the replica too. */
  persists(): boolean;
  opened(tab: Tab): void;
  /** Adds a line to the story. */
  tell(deed: string): void;
}

/** Bob's device. It opens and ends tabs, and has faults of its own, each of which ends within 26 s. */
export class Laptop {
  readonly device: TestDevice;
  readonly tabs: Tab[] = [];
  /** Called after each change to the store. */
  readonly onStored: ((writer: TestTab) => void)[] = [];
  /** Since when no tab has been frozen or killed, and the store has been quick and has had room. */
  calmSince = 0;
  /** Until when an answer of the store may be late. */
  slowUntil = -Infinity;
  readonly #world: World;
  readonly #stage: Stage;
  readonly #options: LaptopOptions;
  /** The lock that each tab took first, and so holds for as long as it lives. */
  readonly #ownLocks = new Map<TestTab, string>();
  readonly #refusals: { readonly tab: TestTab; readonly lock: string }[] = [];
  #opening = 0;
  #offlineUntil = 0;
  #slowness = 0;
  /** What happens to the tab that makes the next change to the store. */
  #ambush: { readonly step: "before" | "after"; strike(tab: Tab): void } | undefined;

  constructor(world: World, stage: Stage, options: LaptopOptions) {
    this.#world = world;
    this.#stage = stage;
    this.#options = options;
    const device = this.device = new TestDevice(world.clock);
    const usual = pick(stage.random, [0, 2, 15]);
    device.latency = () => stage.random() * (usual + this.#slowness);
    device.onLock = (tab, lock, isTaken) => {
      if (!this.#ownLocks.has(tab)) this.#ownLocks.set(tab, lock);
      if (!isTaken) this.#refusals.push({ tab, lock });
    };
    device.onWrite = (writer, step) => {
      if (step === "after") this.onStored.forEach((check) => check(writer));
      const [ambush, tab] = [this.#ambush, this.tabs.find(({ person }) => person.tab === writer)];
      if (ambush?.step !== step || !tab) return;
      this.#ambush = undefined;
      ambush.strike(tab);
    };
  }

  get running(): Tab[] {
    return this.tabs.filter(({ state }) => state === "running");
  }

  get hasRoom(): boolean {
    return this.#stage.people.length - 1 + this.#opening < MAX_TABS;
  }

  /** Whether `tab` has found the lock of `owner` taken so often that it no longer waits for that one's writes. */
  hasOvertaken(tab: Tab, owner: Tab): boolean {
    const lock = this.#ownLocks.get(owner.person.tab!);
    const refusals = this.#refusals.filter((it) => it.tab === tab.person.tab && it.lock === lock);
    return refusals.length >= PATIENCE;
  }

  open(): string {
    const openedAt = this.#world.clock.elapsed;
    const persist = this.#options.persists();
    let arrivals: Arrivals | undefined;
    this.#opening++;
    this.#world.join("bob", {
      on: this.device,
      persist: persist || undefined,
      backoff: { max: 3_000 },
      prepare: (link) => {
        if (!persist) arrivals = new Arrivals(link, () => this.#world.clock.elapsed);
        link.onDial = (wire) => {
          if (this.#world.clock.elapsed < this.#offlineUntil) wire.up.send(() => wire.drop());
        };
      },
      connected: (person) => {
        this.#opening--;
        const name = `tab ${this.tabs.length}`;
        const isKeeping = this.#ownLocks.has(person.tab!);
        this.tabs.push({ name, person, openedAt, isKeeping, arrivals, state: "running" });
        this.#stage.people.push(person);
        this.#options.opened(this.tabs.at(-1)!);
      },
    });
    return `a tab opens${persist ? " with persist" : ""}`;
  }

  /** Causes one fault. Returns what it was. */
  strike(tab: Tab): string {
    const { random, checker } = this.#stage;
    const { clock } = this.#world;
    const kind = pick(random, [
      ...["kill", "kill", "kill all", "kill before a store write", "kill after a store write"],
      ...[
        "kill with late commits",
        "kill with late commits",
        "close",
        "freeze",
        "freeze",
        "freeze at a store write",
      ],
      ...["offline", "offline", "offline", "slow device", "full device"],
    ]);
    const duration = pick(random, [30, 500, 5_000, 25_000]) * random();
    const later = (job: () => void) => clock.after(duration, job);
    const count = () => checker.count(kind);
    const ambush = (step: "before" | "after", strike: (tab: Tab) => void) =>
      this.#ambush = { step, strike: (tab) => (count(), strike(tab)) };
    switch (kind) {
      case "kill":
        this.#kill(tab);
        break;
      case "kill all":
        for (const tab of this.tabs) this.#kill(tab);
        break;
      case "kill before a store write":
        ambush("before", (tab) => this.#kill(tab));
        break;
      case "kill after a store write":
        ambush("after", (tab) => this.#kill(tab));
        break;
      case "kill with late commits": {
        const { up } = tab.person.link.wire;
        up.hold();
        clock.after(random() * 300, () => {
          this.#kill(tab);
          later(() => up.release());
        });
        break;
      }
      case "close":
        tab.state = "closing";
        tab.person.client.close().then(() => this.#kill(tab));
        break;
      case "freeze":
        this.freeze(tab, duration);
        break;
      case "freeze at a store write":
        ambush("before", (tab) => this.freeze(tab, duration));
        break;
      case "offline":
        this.#offlineUntil = clock.elapsed + duration;
        for (const { state, person } of this.tabs) if (state !== "gone") person.link.wire.drop();
        break;
      case "slow device":
        this.#slowness = pick(random, [100, 1_000, 6_000]);
        this.#disturb(duration + this.#slowness);
        this.slowUntil = this.calmSince;
        later(() => this.#slowness = 0);
        break;
      case "full device":
        this.device.failure = new StoreError("The disk is full", { code: "full" });
        this.#disturb(duration);
        later(() => this.device.failure = undefined);
    }
    if (!kind.includes("store write")) count();
    return `${kind} (${tab.name}, ${duration.toFixed()} ms)`;
  }

  /** Calls off a fault that is waiting for a change to the store, and ends the tabs that keep nothing. */
  calmDown(): void {
    this.#ambush = undefined;
    for (const tab of this.tabs) if (!tab.isKeeping) this.#kill(tab);
  }

  #disturb(duration: number): void {
    this.calmSince = Math.max(this.calmSince, this.#world.clock.elapsed + duration);
  }

  #kill(tab: Tab): void {
    if (tab.state === "gone") return;
    tab.state = "gone";
    this.#options.tell(`${tab.name} has gone`);
    this.#disturb(0);
    const { people } = this.#stage;
    people.splice(people.indexOf(tab.person), 1);
    tab.person.link.wire.losesClose = this.#stage.random() < 0.7;
    tab.person.thread.worker.terminate();
    tab.person.client.close({ signal: AbortSignal.abort() }).catch(() => {});
  }

  /** On thawing, its timers, its socket and the other tabs' messages are heard in any order. */
  freeze(tab: Tab, duration: number): void {
    if (tab.state !== "running") return;
    const { clock, thread, link, tab: platform } = tab.person;
    const pipes = [thread.toHost, thread.toWorker, link.wire.down, platform!.pipe];
    const soon = (job: () => void) =>
      this.#world.clock.after(duration + this.#stage.random() * 30, job);
    tab.state = "frozen";
    this.#options.tell(`${tab.name} is frozen`);
    this.#disturb(duration + 30);
    clock.sleep();
    soon(() => clock.wake());
    for (const pipe of pipes) {
      pipe.hold();
      soon(() => pipe.release());
    }
    this.#world.clock.after(duration + 30, () => {
      if (tab.state === "frozen") tab.state = "running";
    });
  }
}
