import type { DID } from "../../../mod.ts";
import { NEWEST } from "../ledger.ts";
import { notesAfter, numberOf } from "../model.ts";
import type { Stage } from "../workload.ts";
import type { Laptop, Tab } from "./laptop.ts";
import { agreesWithLog } from "./log_copy.ts";
import { wasRefused } from "./refusals.ts";
import { logOf, notesOf } from "./work.ts";
import { repeatedIn, shownBy, type TabWrite, type TabWrites, tokensIn } from "./writes.ts";

/** Time for a stored write to reach the other tabs, also when a host is busy. */
const SPREAD = 1_000;

/** Holds what the laptop's tabs show to promise 9. */
export class Screens {
  readonly #stage: Stage;
  readonly #laptop: Laptop;
  readonly #writes: TabWrites;

  constructor(stage: Stage, laptop: Laptop, writes: TabWrites) {
    this.#stage = stage;
    this.#laptop = laptop;
    this.#writes = writes;
  }

  watch(tab: Tab): void {
    const { checker, spaces } = this.#stage;
    const checkOnce = (handle: string, tokens: string[]) => {
      const twice = repeatedIn(tokens);
      if (twice) checker.fail(9, `the ${handle} of ${tab.name} shows ${twice} twice`);
    };
    for (const space of spaces) {
      tab.person.client.cell(space, "counter").subscribe(() => {});
      logOf(tab.person, space).subscribe((state) => {
        if (state.status !== "ready" || tab.state === "gone") return;
        const tokens = state.value.map(({ token }) => token);
        checkOnce("log", tokens);
        this.#checkOrder(tab, tokens);
        const log = checker.model(space).log.map(({ token }) => token);
        const isOwn = (token: string) => this.#writes.byToken.has(token);
        if (!state.pending && !agreesWithLog(tokens, { log, isStale: !!state.stale, isOwn })) {
          checker.fail(
            6,
            `a copy in ${tab.name} is not pending, and departs from the log: ${tokens}`,
          );
        }
      });
      notesOf(tab.person, space).subscribe((state) => {
        if (state.status !== "ready" || tab.state === "gone") return;
        checkOnce("query", state.value.items.flatMap(({ value }) => value.tokens));
      });
    }
  }

  /** A tab must show its own pending writes, and those that the other tabs have stored. */
  check(now: number): void {
    const { checker } = this.#stage;
    const laptop = this.#laptop;
    const stored = [...laptop.device.rows].filter(([key]) => key.startsWith("outbox/"));
    const outbox = tokensIn(JSON.stringify(stored));
    for (const write of this.#writes.byToken.values()) {
      // What the other kinds show depends on what their last run found.
      if (write.home || !write.what.includes(" push ")) continue;
      const hasSpread = outbox.includes(write.token) &&
        now > Math.max(write.persistedAt ?? now, laptop.calmSince) + SPREAD;
      for (const tab of laptop.running) {
        const isOwn = tab === write.tab;
        const isDue = isOwn
          ? !write.isReported
          : hasSpread && tab.isKeeping && !laptop.hasOvertaken(tab, write.tab);
        if (!isDue) continue;
        const shown = shownBy(tab, write.space);
        if (shown?.includes(write.token)) checker.count(`${isOwn ? "own" : "other"} write shown`);
        else if (!isOwn && tab.arrivals?.mayInclude(write.space, write.madeAt)) {
          checker.count("other write hidden until the stamps arrive");
        } else if (isOwn && wasRefused(tab.person.link, write.token)) {
          // Its caller hears once the store has lost it. If the tab goes first, the next may deliver it.
          checker.count("own write refused, and not yet reported");
        } else if (shown) this.#missed(tab, write, now);
      }
    }
  }

  /** Once the faults have stopped, every tab must show what the server has. */
  finish(): void {
    for (const tab of this.#laptop.running) {
      const { error, otherWrites } = tab.person.client.device.state;
      if (error || otherWrites > 0) {
        this.#stage.checker.fail(6, `${tab.name} has ${otherWrites} other writes, and ${error}`);
      }
      for (const space of this.#stage.spaces) this.#checkAgreement(tab, space);
    }
  }

  /** A write that fails stops showing before its caller hears, so only one that lands counts. */
  #missed(tab: Tab, write: TabWrite, now: number): void {
    const { checker } = this.#stage;
    checker.atTheEnd(() => {
      // A denial takes a write off the screen, although it may have been applied.
      if (!checker.isDurable(write) || checker.model(write.space).spellsOut(tab.person.did)) return;
      checker.fail(9, `${tab.name} did not show ${write.what} at ${now.toFixed(1)} ms`);
    });
  }

  #checkOrder(tab: Tab, tokens: string[]): void {
    const last = new Map<Tab, TabWrite>();
    for (const write of tokens.flatMap((token) => this.#writes.byToken.get(token) ?? [])) {
      // An update splices at the index that its last run found, until its tab runs it again.
      if (write.away || write.what.includes(" update ")) continue;
      const before = last.get(write.tab);
      last.set(write.tab, write);
      if (!before || numberOf(before.token) <= numberOf(write.token)) continue;
      this.#stage.checker.fail(9, `${tab.name} shows ${before.what} before ${write.what}`);
    }
  }

  #checkAgreement({ name, person }: Tab, space: DID): void {
    const { checker } = this.#stage;
    const model = checker.model(space);
    const newest = [...notesAfter(model.log).values()]
      .sort(([a], [b]) => numberOf(b) - numberOf(a)).slice(0, NEWEST.limit);
    const [log, notes] = [logOf(person, space).state, notesOf(person, space).state];
    if (model.levelOf(person.did) === "NONE") {
      if (log.status !== "denied") checker.fail(3, `${name} was not denied`);
    } else if (log.status !== "ready" || notes.status !== "ready") {
      checker.fail(
        4,
        `${name} has a log that is ${log.status}, and a query that is ${notes.status}`,
      );
    } else if (log.pending || log.stale || notes.pending || notes.stale) {
      checker.fail(6, `${name} is still pending or stale`);
    } else if (
      JSON.stringify([log.value, notes.value.items.map(({ value }) => value.tokens)]) !==
        JSON.stringify([model.log, newest])
    ) {
      checker.fail(6, `${name} does not agree with the server`);
    }
  }
}
