import type { DID } from "../../../mod.ts";
import { didOf } from "../../support/keys.ts";
import type { Stage } from "../workload.ts";
import type { Laptop, Tab } from "./laptop.ts";
import { logOf, notesOf } from "./work.ts";
import { type TabWrites, tokensIn } from "./writes.ts";

const ERASE_WAIT = 5_000;

/** Holds the laptop's store to promise 3. */
export class Purges {
  readonly #stage: Stage;
  readonly #laptop: Laptop;
  readonly #writes: TabWrites;
  readonly #now: () => number;
  /** For each space, when a tab told of a revoke, and the last regrant before it. */
  readonly #told = new Map<DID, { readonly grant: string | undefined; readonly at: number }>();

  constructor(
    stage: Stage,
    { laptop, writes, now }: { laptop: Laptop; writes: TabWrites; now(): number },
  ) {
    this.#stage = stage;
    this.#laptop = laptop;
    this.#writes = writes;
    this.#now = now;
    laptop.onStored.push(() => stage.spaces.forEach((space) => this.#checkStore(space)));
  }

  watch(tab: Tab): void {
    const { checker, spaces } = this.#stage;
    const { person } = tab;
    for (const space of spaces) {
      const seen = new Set<string | undefined>([undefined]);
      const shows = (tokens: string[]) => {
        if (tab.openedAt <= (this.#purgedAt(space) ?? Infinity)) return;
        const token = tokens.find((token) => !this.#writes.byToken.has(token));
        if (token) checker.fail(3, `${tab.name} was opened after a purge, and shows ${token}`);
      };
      logOf(person, space).subscribe((state) => {
        if (state.status !== "ready") return;
        const tokens = state.value.map(({ token }) => token);
        if (!state.stale) { for (const token of tokens) seen.add(token); }
        shows(tokens);
      });
      notesOf(person, space).subscribe((state) => shows(tokensIn(JSON.stringify(state))));
      person.client.addEventListener("spaceaccesslost", (event) => {
        if (event.space !== space) return;
        checker.count("access lost");
        const model = checker.model(space);
        if (model.spellsOut(person.did) === 0) checker.fail(5, "access was lost without a revoke");
        // A tab that has not seen the last regrant may be telling of the revoke before it.
        const grant = this.#lastRegrant(space);
        if (model.levelOf(person.did) !== "NONE" || !seen.has(grant)) return;
        // A store that fails can't be purged, and the event waits for a slow one only so long.
        const wasSlow = this.#now() - ERASE_WAIT < this.#laptop.slowUntil;
        if (person.client.device.state.error || wasSlow) return;
        if (this.#purgedAt(space) === undefined) this.#told.set(space, { grant, at: this.#now() });
        checker.count("purge");
        this.#checkStore(space);
      });
    }
  }

  /** Once the faults have stopped, a store that failed at the time must have been purged too. */
  finish(): void {
    for (const space of this.#stage.spaces) {
      if (this.#stage.checker.model(space).levelOf(didOf("bob")) !== "NONE") continue;
      this.#told.set(space, { grant: this.#lastRegrant(space), at: this.#now() });
      this.#checkStore(space);
    }
  }

  /** The token of the last write that let Bob back in. */
  #lastRegrant(space: DID): string | undefined {
    const changes = this.#stage.checker.model(space).log
      .filter(({ access }) => access?.[0] === didOf("bob"));
    return changes.findLast(({ access }, i) => access![1] && i > 0 && !changes[i - 1].access![1])
      ?.token;
  }

  /** When a tab first told of the revoke that still stands, if one has. */
  #purgedAt(space: DID): number | undefined {
    const told = this.#told.get(space);
    return told && told.grant === this.#lastRegrant(space) ? told.at : undefined;
  }

  /** Only a write of the laptop's own may stay, as the input of one that has failed or is unsent. */
  #checkStore(space: DID): void {
    if (this.#purgedAt(space) === undefined) return;
    const { checker } = this.#stage;
    for (const [key, value] of this.#laptop.device.rows) {
      const isInput = key.startsWith("failed/") || key.startsWith("outbox/");
      const text = typeof value === "string" ? value : new TextDecoder().decode(value);
      for (const token of tokensIn(key + text)) {
        const own = this.#writes.byToken.get(token);
        if (own ? isInput || own.space !== space : !checker.isDurable({ space, token })) continue;
        checker.fail(3, `the store has ${token} of a revoked space, under ${key.split("/")[0]}`);
      }
    }
  }
}
