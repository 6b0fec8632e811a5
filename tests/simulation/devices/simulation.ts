import type { DID } from "../../../mod.ts";
import { didOf } from "../../support/keys.ts";
import { quickTurn } from "../../support/manual_clock.ts";
import { pick } from "../../support/mutate.ts";
import { type Person, World } from "../../support/world.ts";
import { Checker } from "../checker.ts";
import { Faults } from "../faults.ts";
import { createLedgers, Ledger } from "../ledger.ts";
import { addFirstNotes } from "../notes.ts";
import type { Modes, Report } from "../simulation.ts";
import { STALL, Stalls } from "../stalls.ts";
import { act } from "../workload.ts";
import { checkKeptCopies } from "./kept_copies.ts";
import { Laptop } from "./laptop.ts";
import { Purges } from "./purges.ts";
import { Screens } from "./screens.ts";
import { watchTraffic } from "./traffic.ts";
import { changeAccess, write } from "./work.ts";
import { TabWrites } from "./writes.ts";

/**
 * Runs the real server, an owner's client, and up to three tabs at a time of a member's laptop
 * through one seed's work and faults. The tabs keep their replica in two seeds of four, and only
 * their outbox in one. In the fourth, each tab does one or the other.
 */
export async function simulateDevice(
  seed: number,
  { served = false, patterns = false }: Modes,
): Promise<Report> {
  const checker = new Checker();
  await using world = new World({
    timing: { challenge: 15_000, storeDeadline: 3_000, stall: STALL },
  }, seed);
  const { clock } = world;
  clock.turn = quickTurn;
  const { random } = clock;
  const now = () => clock.elapsed;
  const hasLedgers = served || patterns;
  world.faults.onDurable = (changes) => checker.durable(changes);
  if (served) world.serve([Ledger]);
  // In half of the seeds with a served pattern, the clients have it too.
  if (served ? patterns || seed % 8 < 4 : patterns) world.patterns = [Ledger];
  const owner = await world.join("alice", { backoff: { max: 3_000 } });
  const spaces = [await createSpace(owner), await createSpace(owner)];
  const stage = { random, checker, people: [owner], spaces, hasLedgers, served };
  if (hasLedgers) await createLedgers(owner.client, spaces);
  await addFirstNotes(stage);

  const story: string[] = [];
  const tell = (deed: string) => story.push(`${now().toFixed(1)} ms: ${deed}`);
  const laptop: Laptop = new Laptop(world, stage, {
    persists: () => seed % 4 < 2 || (seed % 4 === 2 && random() < 0.5),
    opened: (tab) => {
      tell(`${tab.name} is open`);
      checker.tap(tab.person);
      for (const check of [writes, screens, purges]) check.watch(tab);
    },
    tell,
  });
  const writes = new TabWrites(stage, laptop, now);
  const screens = new Screens(stage, laptop, writes);
  const purges = new Purges(stage, { laptop, writes, now });
  checkKeptCopies(checker, laptop);
  for (let i = 0; i <= seed % 3; i++) laptop.open();
  await clock.advance(200);
  const farthest = pick(random, [0, 5, 60]);
  world.latency = () => random() * farthest;
  const faults = new Faults(world, stage, new Stalls(world, stage));
  const faultRate = pick(random, [0.1, 0.2, 0.3]);
  const revokeRate = pick(random, [0, 0.04, 0.1]);
  const step = () => {
    const { running } = laptop;
    const space = spaces[random() < 0.75 ? 0 : 1];
    if (laptop.hasRoom && random() < (running.length > 0 ? 0.1 : 0.8)) return laptop.open();
    if (random() < revokeRate) {
      const isOut = checker.model(space).levelOf(didOf("bob")) === "NONE";
      if (isOut || running.length < 2) return changeAccess(stage, owner, space);
      // A tab is frozen with content that it has not stored yet, and sleeps through the purge.
      clock.after(150, () => {
        laptop.freeze(pick(random, running), 500 + random() * 1_500);
        tell(act(stage, { person: owner, space, kind: "access", access: [didOf("bob"), null] }));
      });
      return act(stage, { person: owner, space, kind: "push" });
    }
    if (running.length === 0 || random() < 0.1) return `owner: ${write(stage, owner, space)}`;
    const tab = pick(random, running);
    if (random() < faultRate) {
      tell(random() < 0.7 ? laptop.strike(tab) : faults.strike());
      if (tab.state !== "running") return "a pause";
    }
    if (random() < 0.03) return `${tab.name}: ${writes.dismiss(tab)}`;
    const deed = `${tab.name}: ${write(stage, tab.person, space)}`;
    return random() < 0.4 ? `${deed}; ${writes.persist(tab)}` : deed;
  };
  for (let i = 0; i < 40; i++) {
    tell(step());
    if (random() >= 0.7) continue;
    await clock.advance(random() * pick(random, [2, 20, 20, 100, 100, 600, 3_000]));
    screens.check(now());
  }

  // The faults end and dead sockets are found. A tab that has lived through them must do without help.
  await clock.advance(35_000);
  laptop.calmDown();
  if (stage.people.length === 1) tell(laptop.open());
  await clock.advance(35_000);
  const traffic = watchTraffic(laptop, { hasClockJumped: "clock jump" in checker.seen });
  await clock.advance(6_000);
  const late = traffic();
  if (late.length > 0) {
    checker.fail(6, `the traffic goes on although nothing has changed: ${[...new Set(late)]}`);
  }
  const left = [...laptop.device.rows.keys()].filter((key) => key.startsWith("outbox/"));
  if (left.length > 0) checker.fail(6, `the outbox still has ${left}`);
  purges.finish();
  laptop.open();
  await clock.advance(2_000);
  writes.finish(laptop.tabs.at(-1)!);
  screens.finish();
  checker.finish(stage.people);
  return { violations: [...checker.violations], seen: checker.seen, story };
}

async function createSpace({ client }: Person): Promise<DID> {
  const space = await client.createSpace({ grants: { [didOf("bob")]: "WRITE" } });
  await client.transact(space, (tx) => {
    tx.cell("log").set([]);
    tx.cell("counter").set(0);
  });
  return space;
}
