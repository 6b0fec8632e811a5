import type { DID } from "../../mod.ts";
import { didOf } from "../support/keys.ts";
import { pick } from "../support/mutate.ts";
import { type Person, World } from "../support/world.ts";
import { LIFETIME, stayAway } from "./absence.ts";
import { checkAnswers, checkRevokeOrder } from "./access/changes.ts";
import { Agreement } from "./agreement.ts";
import { Checker } from "./checker.ts";
import { ClusterWorld } from "./cluster_world.ts";
import { simulateDevice } from "./devices/simulation.ts";
import { probe } from "./events.ts";
import { Faults } from "./faults.ts";
import { watchSpace } from "./hosts.ts";
import { createLedgers, Ledger } from "./ledger.ts";
import { addFirstNotes, Notes } from "./notes.ts";
import { checkOrder } from "./order.ts";
import { Queries } from "./queries.ts";
import { Sharing } from "./sharing.ts";
import { Shelves } from "./shelves.ts";
import { STALL, Stalls } from "./stalls.ts";
import { Statuses } from "./statuses.ts";
import { createTree, Trees } from "./trees.ts";
import { act } from "./workload.ts";

const NAMES = ["alice", "alice", "bob", "carol"];

export const MODES = [
  "served",
  "patterns",
  "cluster",
  "sharing",
  "queries",
  "trees",
  "devices",
] as const;

export type Modes = { readonly [Mode in typeof MODES[number]]?: boolean };

export interface Report {
  readonly violations: string[];
  readonly seen: Record<string, number>;
  /** What was done, and when. */
  readonly story: string[];
}

/**
 * Runs the real server and four whole clients through one seed's work and faults. If it is `served`,
 * most writes are events, and one client of each two lacks the pattern. A `cluster` has three
 * servers behind two routers. With `sharing`, there are invites and grants that end, and with
 * `queries`, live queries. With `patterns`, handlers and hosts edit and query the same notes, and
 * unless it is `served` the handlers run in the clients. With `trees`, the spaces are in an
 * organisation that keeps changing, with `sharing`. In one seed of 11 watermarks expire, and in one
 * served seed of 5 a runtime hangs. With `devices`, the world is that of `simulateDevice`.
 */
export async function simulate(
  seed: number,
  { served = false, patterns = false, cluster, sharing, queries, trees, devices }: Modes = {},
): Promise<Report> {
  if (devices && (cluster || sharing || queries || trees)) {
    throw new Error("--devices combines only with --served and --patterns");
  }
  if (devices) return await simulateDevice(seed, { served, patterns });
  const checker = new Checker();
  const marksExpire = seed % 11 === 0;
  await using world = new (cluster ? ClusterWorld : World)({
    cacheBytes: seed % 3 === 0 ? 1 : undefined,
    timing: {
      challenge: 15_000,
      lease: 90_000,
      storeDeadline: 3_000,
      park: seed % 2 === 0 ? 200 : undefined,
      stall: STALL,
      sessionLifetime: marksExpire ? LIFETIME : undefined,
    },
  }, seed);
  const { clock } = world;
  const { random } = clock;
  const shares = sharing || trees ? new Sharing(checker, clock) : undefined;
  const cards = queries ? new Queries(checker) : undefined;
  const [shelves, statuses] = [new Shelves(checker), new Statuses(checker)];
  world.faults.onDurable = (changes) => {
    for (const books of [checker, shares, cards, shelves, statuses]) books?.durable(changes);
  };
  const people: Person[] = [];
  const hasLedgers = served || patterns;
  const echoes = (i: number) => served ? (i + (seed >> 1)) % 2 === 0 : patterns;
  if (served) world.serve([Ledger]);
  // The servers share out the slots, and the routers find them.
  if (cluster) await clock.advance(6_000);
  for (const [i, name] of NAMES.entries()) {
    world.patterns = echoes(i) ? [Ledger] : [];
    people.push(await world.join(name, { backoff: { max: 3_000 } }));
  }
  const all = await (trees ? createTree(people[0], random) : createRoots(people[0]));
  const spaces = all.slice(0, 2);
  for (const space of spaces) {
    await people[0].client.transact(space, (tx) => {
      tx.cell("log").set([]);
      tx.cell("counter").set(0);
      tx.cell("shelf").set([]);
      tx.cell("status").set({});
    });
  }
  if (hasLedgers) await createLedgers(people[0].client, spaces);
  if (patterns) await addFirstNotes({ checker, people, spaces });
  if (cards) await cards.prepare({ random, people, spaces });
  const farthest = pick(random, [0, 5, 60]);
  world.latency = () => random() * farthest;
  for (const [i, person] of people.entries()) {
    checker.tap(person);
    for (const space of spaces) {
      watchSpace(checker, person, space);
      if (hasLedgers) checker.watchSummary(person, space, { echoes: echoes(i) });
    }
  }

  const stage = { random, checker, people, spaces, hasLedgers, served };
  const tree = trees ? new Trees(stage, all, clock) : undefined;
  const notes = patterns ? new Notes(stage) : undefined;
  const agreement = new Agreement(stage, { notes, hasPattern: echoes });
  shelves.watch(stage);
  statuses.watch(stage);
  // Events run together only once their documents are loaded.
  if (served && seed % 2 === 1) {
    probe(stage);
    await clock.advance(1_000);
  }
  const stalls = new Stalls(world, stage);
  const faults = new Faults(world, stage, stalls);
  const faultRate = pick(random, [0.03, 0.15, 0.3]);
  const strike = () => {
    if (!(world instanceof ClusterWorld) || random() < 0.4) return faults.strike();
    const kind = world.strike(pick(random, spaces));
    checker.count(kind);
    return kind;
  };
  const work = () => {
    if (tree && random() < 0.5) return tree.act();
    if (random() < 0.1) return shelves.act(stage);
    if (random() < 0.07) return statuses.act(stage);
    if (notes && random() < 0.4) return notes.act();
    if (cards && random() < 0.6) return cards.act(stage);
    return shares && random() < 0.5 ? shares.act(tree?.stage ?? stage) : act(stage);
  };
  const finishSharing = shares?.watch(tree?.stage ?? stage, () => clock.advance(1_000));
  const story: string[] = [];
  for (let step = 0; step < 60; step++) {
    if (served && step === 55 && seed % 5 === 0) stalls.hang(70_000);
    const deed = marksExpire && step % 25 === 20
      ? await stayAway(world, stage, strike)
      : random() < faultRate
      ? strike()
      : work();
    story.push(`${clock.elapsed.toFixed(1)} ms: ${deed}`);
    if (random() >= 0.7) continue;
    await clock.advance(random() * pick(random, [2, 20, 20, 100, 100, 3_000]));
    agreement.check();
  }

  // The faults end, dead sockets are found, and the clients come back.
  await clock.advance(60_000);
  if (hasLedgers || tree) {
    await clock.advance(15_000);
    if (hasLedgers) probe(stage);
    tree?.probe();
    await clock.advance(2_000);
  }
  const opens = () => people.reduce((sum, { link }) => sum + link.count("session.open"), 0);
  const before = opens();
  await clock.advance(20_000);
  if (opens() > before) checker.fail(4, "a client keeps asking although nothing has changed");
  agreement.finish();
  checker.finish(people);
  checkOrder(stage);
  checkRevokeOrder(stage, echoes);
  checkAnswers(checker);
  cards?.finish();
  await finishSharing?.();
  return { violations: [...checker.violations], seen: checker.seen, story };
}

async function createRoots({ client }: Person): Promise<DID[]> {
  const [bob, carol] = ["bob", "carol"].map(didOf);
  return [
    await client.createSpace({ grants: { [bob]: "WRITE", [carol]: "WRITE" } }),
    await client.createSpace({ grants: { [bob]: "OWNER" } }),
  ];
}
