// Five editors of one text, through the simulation's faults, killed tabs, lowerings and revokes.
import { assert, assertEquals } from "@std/assert";
import { stub } from "@std/testing/mock";
import { readText } from "../../../host/yjs/mod.ts";
import type { Level } from "../../../mod.ts";
import { Faults } from "../../simulation/faults.ts";
import { didOf } from "../../support/keys.ts";
import { quickTurn, seededRandom } from "../../support/manual_clock.ts";
import { pick } from "../../support/mutate.ts";
import { track } from "../../support/observe.ts";
import { TestDevice } from "../../support/test_device.ts";
import { type Person, World } from "../../support/world.ts";
import { type Desk, Editor, ID } from "./editor.ts";
import { Ledger } from "./ledger.ts";

/** Bob has two tabs on one device. Carol's device keeps only her unsent writes, and Erin has none. */
const SEATS = [
  { name: "alice", persist: true },
  { name: "bob", persist: true },
  { name: "bob", persist: true },
  { name: "carol", persist: undefined },
  { name: "erin", persist: false },
] as const;
const NAMES = [...new Set(SEATS.map(({ name }) => name))];

const PASTE = 20_000;

export interface RunOptions {
  readonly steps?: number;
  /** Gets a line for each step. */
  readonly tell?: (line: string) => void;
}

/** Throws if a check fails, and otherwise returns the kinds of things that happened. */
export async function converge(seed: number, options: RunOptions = {}): Promise<Set<string>> {
  using _ = stub(Math, "random", seededRandom(~seed));
  await using world = new World({}, seed);
  const run = new Run(world, seed, options.tell);
  try {
    await run.start();
    for (let step = 0; step < (options.steps ?? 120); step++) await run.step();
    await run.finish();
  } catch (cause) {
    throw new Error(
      `Replay it with: deno task simulate:text --seed ${seed} --steps ${options.steps ?? 120}`,
      { cause },
    );
  }
  return run.seen;
}

class Run {
  readonly seen = new Set<string>();
  readonly #world: World;
  readonly #random: () => number;
  readonly #tell: RunOptions["tell"];
  readonly #ledger = new Ledger();
  readonly #editors: Editor[] = [];
  readonly #people: Person[] = [];
  readonly #devices: Map<string, TestDevice>;
  readonly #failures: unknown[] = [];
  #owner!: Person;
  #desk!: Desk;
  #faults!: Faults;
  /** Long pastes have the whole text compacted so often that single edits are never merged. */
  readonly #pastes: boolean;
  #pasted = 0;

  constructor(world: World, seed: number, tell: RunOptions["tell"]) {
    this.#world = world;
    this.#random = seededRandom(seed + 2 ** 30);
    this.#tell = tell;
    this.#pastes = seed % 3 > 0;
    this.#devices = new Map(NAMES.map((name) => [name, new TestDevice(world.clock)]));
  }

  async start(): Promise<void> {
    const [world, random] = [this.#world, this.#random];
    this.#owner = await world.join("owner", { backoff: { max: 1_000 } });
    const grants = Object.fromEntries(NAMES.map((name) => [didOf(name), "WRITE" as const]));
    const space = await this.#owner.client.createSpace({ grants });
    const count = (what: string) => void this.seen.add(what);
    const guard = (check: () => void) => {
      try {
        check();
      } catch (error) {
        this.#failures.push(error);
      }
    };
    this.#desk = { space, ledger: this.#ledger, random, count, guard };
    for (const seat of SEATS.keys()) await this.#open(seat);
    world.clock.turn = quickTurn;
    const [network, disk] = [pick(random, [0, 5, 60]), pick(random, [0, 2, 15])];
    world.latency = () => random() * network;
    for (const device of this.#devices.values()) device.latency = () => random() * disk;
    const checker = {
      count,
      fail: (_: number, what: string) => void this.#failures.push(new Error(what)),
    };
    this.#faults = new Faults(
      world,
      { random, people: this.#people, served: false, checker },
    );
    this.#owner.client.cell<Stored>(space, ID).subscribe((state) => {
      if (state.status !== "ready") return;
      for (const key in state.value.updates) if (key[0] !== "e") count(`compaction ${key[0]}`);
    });
  }

  async step(): Promise<void> {
    const random = this.#random;
    const seat = Math.floor(random() * SEATS.length);
    const at = Math.round(this.#world.clock.elapsed);
    const first = this.#ledger.edits.length;
    const deed = await this.#act(seat, random());
    this.#tell?.(`${at} ms, edit ${first}, seat ${seat} (${SEATS[seat].name}): ${deed}`);
    await this.#world.clock.advance(pick(random, [0, 10, 100, 100, 2_000]) * random());
    if (this.#failures.length > 0) throw this.#failures[0];
  }

  async #act(seat: number, choice: number): Promise<string> {
    const [world, random, editor] = [this.#world, this.#random, this.#editors[seat]];
    if (choice < (this.#pastes ? 0.55 : 0.65)) {
      const pause = pick(random, [0, 3, 40, 200]);
      for (let left = pick(random, [1, 5, 30]); left > 0; left--) {
        editor.edit();
        if (pause) await world.clock.advance(pause * random());
      }
      return "types";
    }
    if (choice < 0.65) {
      editor.cut();
      editor.edit(PASTE);
      this.#pasted += PASTE;
      return "cuts and pastes";
    }
    if (choice < 0.77) return this.#faults.strike();
    if (choice < 0.82) {
      track(editor.secure("synced"));
      return "waits for synced()";
    }
    if (choice < 0.88) return await this.#reload(seat);
    const level = pick(random, ["READ", "NONE"] as const);
    const away = pick(random, [20, 300, 5_000]) * random();
    track(this.#setLevel(editor.name, level));
    world.clock.after(away, () => track(this.#setLevel(editor.name, "WRITE")));
    if (level === "READ") this.seen.add("lowering");
    return `has ${level} for ${Math.round(away)} ms`;
  }

  /** Kills a tab, perhaps after some typing offline, and opens another. */
  async #reload(seat: number): Promise<string> {
    const [random, editor] = [this.#random, this.#editors[seat]];
    const isOffline = random() < 0.5;
    const persists = SEATS[seat].persist !== false && random() < 0.7;
    if (isOffline) await editor.person.link.unplug();
    for (let i = 0; i < 3; i++) editor.edit();
    if (persists) await this.#until(editor.secure("persisted"));
    editor.kill();
    await this.#open(seat, isOffline);
    await this.#world.clock.advance(200);
    if (isOffline && this.#editors[seat].text) this.seen.add("start offline");
    return `is killed${isOffline ? " offline" : ""}${persists ? " after persisted()" : ""}`;
  }

  async #open(seat: number, isOffline = false): Promise<void> {
    const { name, persist } = SEATS[seat];
    const person = await this.#until(this.#world.join(name, {
      on: persist === false ? undefined : this.#devices.get(name),
      persist,
      backoff: { max: 2_000 },
      prepare: (link) => {
        link.blocked = isOffline;
        this.#world.clock.after(this.#random() * 8_000, () => link.blocked = false);
      },
    }));
    this.#people[seat] = person;
    this.#editors[seat] = new Editor(name, person, this.#desk);
  }

  #setLevel(name: string, level: Level | "NONE"): Promise<unknown> {
    const [{ client }, { space }] = [this.#owner, this.#desk];
    return level === "NONE"
      ? client.revokeSpaceAccess(space, didOf(name))
      : client.grantSpaceAccess(space, didOf(name), level);
  }

  /** Lets time pass until `promise` has settled. */
  async #until<T>(promise: Promise<T>): Promise<T> {
    const fate = track(promise);
    for (let wait = 1; fate.status === "waiting"; wait *= 1.5) {
      assert(wait < 100_000, "A wait did not end");
      await this.#world.clock.advance(wait);
    }
    return promise;
  }

  /** Lets the faults end, gives all their access back, and checks what they then have. */
  async finish(): Promise<void> {
    const [{ clock }, editors] = [this.#world, this.#editors];
    await clock.advance(60_000);
    await this.#until(Promise.all(NAMES.map((name) => this.#setLevel(name, "WRITE"))));
    await clock.advance(5_000);
    editors[0].cut();
    // Only edits set off a compaction, and an editor leaves it to another for up to 64 of them.
    for (let i = 0; i < 70; i++) {
      editors[i % editors.length].edit();
      await clock.advance(100);
    }
    await this.#until(Promise.all(editors.map((editor) => editor.secure("synced"))));
    await clock.advance(5_000);
    if (this.#failures.length > 0) throw this.#failures[0];

    const stored = await this.#until(
      this.#owner.client.cell(this.#desk.space, ID).get({ fresh: true }),
    );
    const text = readText(stored);
    for (const [seat, editor] of editors.entries()) {
      assert(
        editor.text === text,
        `Seat ${seat} is ${editor.binding.state.status}, without the stored text`,
      );
      assertEquals(editor.person.client.connection.state.pendingWrites, 0);
    }
    this.#ledger.check(text);
    // Yjs keeps a few bytes for each place that was ever edited, but not what was deleted there.
    const allowed = 70_000 + 2 * (new Blob([text]).size + 20 * this.#ledger.edits.length);
    const { length } = JSON.stringify(stored);
    assert(length <= allowed, `${length} characters are stored, and ${allowed} allowed`);
    if (this.#pasted > 2 * allowed) this.seen.add("history far above the stored size");
  }
}

type Stored = { updates: Record<string, string> };
