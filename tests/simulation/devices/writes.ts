import { ClosedError, type FailedWrite, ProtocolError } from "../../../mod.ts";
import type { Call, Write } from "../checker.ts";
import type { Stage } from "../workload.ts";
import type { Laptop, Tab } from "./laptop.ts";
import { logOf } from "./work.ts";

export const tokensIn = (text: string): string[] => text.match(/#t\d+#/g) ?? [];

export const repeatedIn = (tokens: string[]): string | undefined =>
  tokens.find((token, i) => tokens.indexOf(token) < i);

/** The tokens in the log that a tab shows. */
export function shownBy({ person }: Tab, space: Write["space"]): string[] | undefined {
  const { state } = logOf(person, space);
  return state.status === "ready" ? state.value.map(({ token }) => token) : undefined;
}

/** A write that one of the laptop's tabs has made. */
export interface TabWrite extends Write {
  readonly tab: Tab;
  readonly what: string;
  readonly madeAt: number;
  /** The writes of tabs that had gone, which its tab showed when it was made. */
  readonly follows: TabWrite[];
  /** Whether another tab would have something to deliver. A transaction that has not run has nothing. */
  hasInput: boolean;
  /** When a call of `persisted()` that came after it resolved. */
  persistedAt?: number;
  /** Whether its caller heard how it ended, from a client that was not closing. */
  isReported: boolean;
  /** Whether a tab's `failedWrites` has listed it. */
  isListed: boolean;
}

/** Holds the writes of the laptop's tabs to promise 6, and their order to promise 9. */
export class TabWrites {
  readonly byToken = new Map<string, TabWrite>();
  readonly #stage: Stage;
  readonly #laptop: Laptop;
  readonly #now: () => number;
  readonly #dismissed = new Set<string>();

  constructor(stage: Stage, laptop: Laptop, now: () => number) {
    this.#stage = stage;
    this.#laptop = laptop;
    this.#now = now;
    stage.checker.onWrite = (call, write) => this.#made(call, write);
  }

  watch(tab: Tab): void {
    const { client } = tab.person;
    client.failedWrites.subscribe((list) => list.forEach((failed) => this.#listed(failed)));
  }

  persist(tab: Tab): string {
    const covered = [...this.byToken.values()].filter((it) => it.tab === tab && it.hasInput);
    const call = tab.person.client.persisted();
    this.#stage.checker.call(`persisted() in ${tab.name}`, call);
    call.then(() => covered.forEach((write) => write.persistedAt ??= this.#now()), () => {});
    return "persisted()";
  }

  dismiss({ person: { client } }: Tab): string {
    const [failed] = client.failedWrites.state;
    if (!failed) return "nothing to dismiss";
    this.#dismissed.add(tokenOf(failed));
    this.#stage.checker.call("a dismissal", client.dismissFailedWrite(failed.id));
    return `dismisses ${tokenOf(failed)}`;
  }

  /** `last` is a tab that was opened when the faults had stopped, and so lists what the store has. */
  finish(last: Tab): void {
    const { checker } = this.#stage;
    const listOf = (tab: Tab) =>
      tab.person.client.failedWrites.state.flatMap((failed) => tokenOf(failed) ?? []).sort();
    const kept = listOf(last);
    if (new Set(kept).size < kept.length) checker.fail(6, "a failed write is listed twice");
    for (const tab of this.#laptop.running) {
      if (`${listOf(tab)}` === `${kept}`) continue;
      checker.fail(6, `${tab.name} lists [${listOf(tab)}] as failed, and a new tab [${kept}]`);
    }
    for (const write of this.byToken.values()) {
      if (write.persistedAt === undefined || write.isReported) continue;
      const isKept = kept.includes(write.token) || this.#dismissed.has(write.token);
      if (checker.isDurable(write)) checker.count("delivered for a tab that has gone");
      else if (!isKept) checker.fail(6, `${write.what} was persisted, and is lost`);
    }
    this.#checkOrder();
  }

  #made({ what, promise }: Call, made: Write): void {
    const { checker } = this.#stage;
    const tab = this.#laptop.tabs.find(({ person }) => person === made.person);
    if (!tab) return;
    const shown = shownBy(tab, made.space) ?? [];
    const follows = shown.flatMap((token) => this.byToken.get(token) ?? [])
      .filter((earlier) => earlier.tab.state === "gone" && !checker.isDurable(earlier));
    const hasInput = !!made.home || what.includes(" push ") || shown.includes(made.token);
    const write: TabWrite = {
      ...made,
      tab,
      what: `${what} of ${tab.name}`,
      madeAt: this.#now(),
      follows,
      hasInput,
      isReported: false,
      isListed: false,
    };
    this.byToken.set(made.token, write);
    promise.then(() => write.isReported = true, (error) => {
      write.isReported = tab.state !== "gone" && !(error instanceof ClosedError);
      made.mayStayOnDevice = ["gone", "closing"].includes(tab.state) ||
        !!tab.person.client.device.state.error;
      if (error instanceof ProtocolError && error.code === "order") {
        checker.fail(6, `${what} was taken for a repeat`);
      }
    });
  }

  #listed(failed: FailedWrite): void {
    const { checker } = this.#stage;
    const write = this.byToken.get(tokenOf(failed));
    if (!write) {
      if ([...this.byToken.values()].some(({ hasInput }) => !hasInput)) return;
      return checker.fail(6, `a failed write lacks its input: ${JSON.stringify(failed)}`);
    }
    const { outcome, code, name } = failed.error;
    if (!write.isListed) checker.count(`kept as failed: ${code ?? name} ${outcome}`);
    write.isListed = true;
    if (outcome !== "rejected") return;
    checker.atTheEnd(() => {
      if (!checker.isDurable(write)) return;
      checker.fail(6, `${write.what} was applied, and listed as rejected with ${failed.error}`);
    });
  }

  #checkOrder(): void {
    const { checker } = this.#stage;
    const placeOf = ({ space, token }: Write) => checker.model(space).positions.get(token);
    // A handler takes its place in another space only when it has run.
    const landed = [...this.byToken.values()].filter((it) => checker.isDurable(it) && !it.away);
    for (const [i, later] of landed.entries()) {
      const own = landed.slice(0, i).filter((it) =>
        it.tab === later.tab && it.space === later.space
      );
      // Whichever tab delivers `later` passes a frozen one that has adopted the earlier write.
      // One that was given up on with an unknown outcome may still arrive, at any time.
      const inherited = later.follows.filter((it) =>
        landed.includes(it) && !it.isListed &&
        !this.#laptop.tabs.some((tab) => this.#laptop.hasOvertaken(tab, it.tab))
      );
      if (inherited.length > 0) checker.count("write behind one of a tab that has gone");
      for (const earlier of [...own, ...inherited]) {
        if (placeOf(later)! > placeOf(earlier)!) continue;
        checker.fail(9, `${later.what} overtook ${earlier.what}`);
      }
    }
  }
}

/** An input may hold earlier entries of the log. The write's own comes last. */
const tokenOf = ({ input }: FailedWrite): string => tokensIn(JSON.stringify(input)).at(-1)!;
