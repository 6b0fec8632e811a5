import type { Cell, DID } from "../../mod.ts";
import type { Person } from "../support/world.ts";
import type { Call, Write } from "./checker.ts";
import type { Ledger } from "./ledger.ts";
import type { Entry } from "./model.ts";
import type { Notes } from "./notes.ts";
import { mayOvertake } from "./order.ts";
import type { Stage } from "./workload.ts";

/** What one client shows of one space. */
interface View {
  readonly person: Person;
  readonly space: DID;
  readonly log: Cell<Entry[]>;
  readonly hasPattern: boolean;
  /** The client's writes to the space since it last lost access, in call order. */
  calls: Call[];
  /** Whether no message is on its way between the host and the worker. */
  isQuiet(): boolean;
}

interface AgreementOptions {
  readonly notes: Notes | undefined;
  hasPattern(index: number): boolean;
}

/** Counts the messages that are on their way between a host and its worker. */
function countInFlight({ thread }: Person): () => number {
  let count = 0;
  for (const pipe of [thread.toHost, thread.toWorker]) {
    const send = pipe.send.bind(pipe);
    pipe.send = (deliver) => {
      count++;
      send(() => (count--, deliver()));
    };
  }
  return () => count;
}

/** Checks that each write shows at once, in call order, and alike in all of its client's handles. */
export class Agreement {
  readonly #stage: Stage;
  readonly #notes: Notes | undefined;
  readonly #views: View[];
  /** A fault shows in many checks in a row, and only the first is reported. */
  readonly #reported = new Set<string>();

  constructor(stage: Stage, { notes, hasPattern }: AgreementOptions) {
    this.#stage = stage;
    this.#notes = notes;
    this.#views = stage.people.flatMap((person, i) => {
      const inFlight = countInFlight(person);
      return stage.spaces.map((space) => ({
        person,
        space,
        log: person.client.cell<Entry[]>(space, "log"),
        hasPattern: hasPattern(i),
        calls: [],
        isQuiet: () => inFlight() === 0,
      }));
    });
    for (const view of this.#views) {
      view.person.client.addEventListener("spaceaccesslost", ({ space }) => {
        view.calls = view.calls.filter(({ write }) => ![write!.space, write!.home].includes(space));
      });
    }
    stage.checker.onWrite = (call, { person, space }) => {
      const view = this.#views.find((view) => view.person === person && view.space === space);
      if (!view) return;
      view.calls.push(call);
      this.#check(view, false);
    };
  }

  /** Call it when all has settled. Served outputs must then have caught up too. */
  finish(): void {
    for (const view of this.#views) this.#check({ ...view, hasPattern: true }, true);
  }

  /** Call it when the clock is idle. */
  check(): void {
    for (const view of this.#views) this.#check(view, view.isQuiet());
  }

  /** The host's own handles must agree at any time. What comes from the worker must when all is quiet. */
  #check(view: View, isQuiet: boolean): void {
    const { checker, people, spaces } = this.#stage;
    const { person, space, log: { state } } = view;
    if (state.status !== "ready") return;
    const where = `client ${people.indexOf(person)} in space ${spaces.indexOf(space)}`;
    const moment = `${where}, after ${checker.calls.length} calls`;
    const fail = (what: string) => {
      if (this.#reported.has(what)) return;
      this.#reported.add(what);
      checker.fail(9, `${what} (${moment})`);
    };
    const places = new Map(state.value.map(({ token }, i) => [token, i]));
    const placeOf = (call: Call) => places.get(call.write!.token)!;
    const shown: Call[] = [];
    for (const call of view.calls) {
      const { what, fate, write } = call;
      if (fate.error) continue;
      if (!places.has(write!.token)) {
        if (call.shownAfter === undefined && !this.#isDue(view, call, isQuiet)) continue;
        // A write that is going to fail need not show.
        checker.atTheEnd(() => fate.error || fail(`${what} does not show`));
        continue;
      }
      call.shownAfter ??= checker.calls.length;
      for (const earlier of shown) {
        if (placeOf(earlier) < placeOf(call) || mayOvertake(this.#stage, call, earlier)) continue;
        fail(`${what} shows before ${earlier.what}`);
      }
      shown.push(call);
      if (checker.isDurable(write!)) continue;
      checker.count(`pending ${write!.home ? "event" : "write"}${state.stale ? " offline" : ""}`);
      if (!state.pending) fail(`${what} is unanswered and not pending`);
    }
    this.#notes?.check(person, space, state.value, fail);
    if (!isQuiet || !view.hasPattern || !this.#stage.hasLedgers) return;
    this.#notes?.checkOutput(person, space, fail);
    const summary = person.client.piece<typeof Ledger>(space).outputs.summary.state;
    if (summary.status !== "ready") return;
    if (JSON.stringify(summary.value.log) !== JSON.stringify(state.value)) {
      fail("an output and a cell show different logs");
    }
  }

  /** Whether a write must have begun to show by now. */
  #isDue(view: View, { write, fate }: Call, isQuiet: boolean): boolean {
    const { home, away } = write!;
    if (fate.status === "resolved" && !away) return true;
    // A client foresees a served event only with the pattern, and only in the event's own space.
    if (home && (!isQuiet || !view.hasPattern || (away && this.#stage.served))) return false;
    return this.#isLoaded(write!);
  }

  /** Whether the client has all that a write may read. */
  #isLoaded({ person, space, home, shared, reads }: Write): boolean {
    const { client } = person;
    if (reads && !this.#notes!.idsShown(person, space).includes(reads)) return false;
    const needed = [
      ...["counter", "shelf"].map((id) => client.cell(space, id)),
      ...shared ? [client.cell(shared, "log")] : [],
      ...home ? [client.piece<typeof Ledger>(home).outputs.summary] : [],
    ];
    return needed.every(({ state }) => state.status === "ready");
  }
}
