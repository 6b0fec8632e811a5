// One member's client, with the lists and counts that it has open.
import { isDeepStrictEqual } from "node:util";
import { assert, assertEquals } from "@std/assert";
import type { Collection, DID, Page, Schema } from "../../../mod.ts";
import { evaluate } from "../model.ts";
import { type Books, startWrite, type Write, type WriteKind } from "./books.ts";
import type { Cases } from "./cases.ts";
import type { Organisation } from "./organisation.ts";
import { Count, isIncomplete, List, type Place, type Screen } from "./screens.ts";
import type { Member, Site } from "./sites.ts";

export interface Setting {
  readonly site: Site;
  readonly cases: Cases;
  readonly org: Organisation;
  readonly schema: Schema | undefined;
}

/** Runs a check, and says in its failure which screen it was of. */
function about({ title }: Screen, check: () => void): void {
  try {
    check();
  } catch (cause) {
    throw new Error(title, { cause });
  }
}

export class Viewer {
  readonly role: "owner" | "guest";
  member: Member;
  readonly screens: Screen[] = [];
  readonly #setting: Setting;
  readonly #makers = new WeakMap<Screen, () => Screen>();
  /** The screens that still showed a space when its loss was announced. */
  readonly #unpurged: string[] = [];

  constructor(role: Viewer["role"], member: Member, setting: Setting) {
    this.role = role;
    this.member = member;
    this.#setting = setting;
    this.#hearLosses();
  }

  /** Where it may read and write. */
  get readable(): Set<DID> {
    return this.#setting.org.admits(this.role);
  }

  get lists(): List[] {
    return this.screens.filter((screen) => screen instanceof List);
  }

  /** Opens a random screen. From the ninth on, it takes the place of another. */
  open(): void {
    const { cases, org } = this.#setting;
    if (this.screens.length === 8) this.screens.splice(cases.below(8), 1)[0].close();
    const isAcross = cases.chance(0.35);
    const top = cases.chance(0.4) ? org.spaces[isAcross ? 0 : 1] : cases.one(org.spaces);
    const place = { top, isAcross };
    const [query, count, isCount] = [cases.query(), cases.count(), cases.chance(0.35)];
    const make = () => {
      const issues = this.#issuesIn(place);
      const screen = isCount
        ? new Count(issues.count(count), count, place)
        : new List(issues.query(query), query, place);
      this.#makers.set(screen, make);
      return screen;
    };
    this.screens.push(make());
  }

  /** Checks the page after each list's, which it asks for by the list's cursor. */
  async readOn(books: Books): Promise<void> {
    for (const list of this.lists) {
      const { live: { state }, place, query } = list;
      if (state.status !== "ready" || !state.value.next) continue;
      const next = this.#issuesIn(place).query({ ...query, after: state.value.next, limit: 25 });
      const page = await this.#setting.site.until(next.get({ fresh: true }));
      const rest = evaluate(list.rowsIn(books, this.#sightOf(list)), query)
        .slice(state.value.items.length);
      about(list, () => assertEquals(list.rowsOf(page), rest.slice(0, 25)));
    }
  }

  /** Starts the client again with no connection. The device must have kept what the screens showed. */
  async reload(books: Books): Promise<void> {
    const { site, org } = this.#setting;
    const former = this.screens.splice(0);
    await site.until(this.member.client.persisted());
    for (const screen of former) screen.close();
    this.member = await this.member.reload!();
    this.#hearLosses();
    this.screens.push(...former.map((screen) => this.#makers.get(screen)!()));
    for (const [i, screen] of this.screens.entries()) {
      if (screen.space && !this.readable.has(screen.space)) continue;
      // A device can't tell what is below a space whose ancestors it does not see.
      if (!screen.space && screen.place.top !== org.spaces[0]) continue;
      await site.when(screen.live, ({ status }) => status !== "loading").catch(() => {});
      const { state } = screen.live;
      // A list across spaces is not kept as it was, but made of the device's items.
      if (!screen.space && state.status === "ready" && isIncomplete(state)) {
        const list = former[i] as List;
        about(screen, () => assertEquals(list.departedIn(state.value as Page<unknown>), []));
        continue;
      }
      const shown = state.status === "ready" ? { ...state, stale: false } : state;
      about(screen, () => assertEquals(...screen.compare(shown, books, this.#sightOf(screen))));
    }
  }

  /**
   * Starts some writes, all in one tick. Most are to items that it shows. The model never learns
   * the id of an `add` that is rejected, so there is none unless it `mayAdd`.
   */
  write(books: Books, mayAdd = true): Write[] {
    const { cases, schema } = this.#setting;
    const shown = this.#shownIn(this.screens);
    const readable = [...this.readable];
    if (readable.length === 0) return [];
    const deleted = new Set<string>();
    const blindShare = cases.one([0, 0.4]);
    return cases.some(1, 12, () => {
      const isInformed = !cases.chance(blindShare);
      const isShown = isInformed && shown.length > 0 && cases.chance(0.8);
      const { space, id } = isShown
        ? cases.one(shown)
        : { space: cases.one(readable), id: `i${cases.below(30)}` };
      const isEditable = isShown && books.has(space, id) && !deleted.has(space + id);
      const kind: WriteKind = !isShown && isInformed && mayAdd
        ? "add"
        : cases.one(["set", "delete", ...isEditable ? ["field", "field", "unset"] as const : []]);
      if (kind === "delete") deleted.add(space + id);
      const issues: Collection = this.member.client.collection(space, "issues", { schema });
      return startWrite(cases, issues, { kind, space, id, isInformed: isShown || kind === "add" });
    });
  }

  /**
   * As `write`, with a check of what showed at once, to call when the writes have been answered.
   * If it `wroteAlone`, a count must have stayed the same while the answers came.
   */
  writeAndLook(books: Books, mayAdd = true): [Write[], check: (wroteAlone: boolean) => void] {
    const screens = [...this.screens];
    const sights = screens.map((screen) => this.#sightOf(screen));
    const states = () => screens.map(({ live }) => live.state);
    const [before, writes, after] = [states(), this.write(books, mayAdd), states()];
    const heard = screens.map(({ states }) => states.length);
    const check = (wroteAlone: boolean) =>
      screens.forEach((screen, i) =>
        about(screen, () => {
          const [was, is] = [before[i], after[i]];
          if (was.status !== "ready" || isIncomplete(was)) return;
          assert(is.status === "ready");
          const rows = screen.rowsIn(books.after(writes), sights[i]);
          const isCount = screen instanceof Count;
          if (isCount && !writes.every(({ isInformed }) => isInformed)) return;
          for (const state of [is, ...isCount && wroteAlone ? screen.states.slice(heard[i]) : []]) {
            if (state.status === "ready") screen.checkPending(state.value, rows, was.value);
          }
        })
      );
    return [writes, check];
  }

  /**
   * Checks that every screen shows the last of `history`, and went there by right states. It must do
   * so after `synced()`, unless the client `awaitsNews` of a grant.
   */
  async catchUp(history: readonly Books[], awaitsNews: boolean): Promise<void> {
    const { site } = this.#setting;
    await site.until(this.member.client.synced());
    const compare = (screen: Screen, state = screen.live.state) =>
      screen.compare(state, history.at(-1)!, this.#sightOf(screen));
    for (const screen of this.screens) {
      const agrees = (state: Screen["live"]["state"]) =>
        isDeepStrictEqual(...compare(screen, state));
      // If it never agrees, the assertion below shows how it differs.
      if (awaitsNews) await site.when(screen.live, agrees).catch(() => {});
      about(screen, () => {
        assertEquals(...compare(screen));
        screen.checkStates(history);
      });
      if (screen instanceof List) screen.noteDepartures(history.at(-1)!, this.#sightOf(screen));
    }
    assertEquals(this.#unpurged, [], "a revoke did not purge");
    // No screen may have waited for the news, and until it comes a write there is rejected.
    if (!awaitsNews) return;
    const { client } = this.member;
    await site.until(Promise.all([...this.readable].map((it) => client.retrySpaceAccess(it))));
  }

  #hearLosses(): void {
    this.member.client.addEventListener("spaceaccesslost", ({ space }) => {
      for (const screen of this.screens) {
        const isKept = screen.space === space
          ? screen.live.state.status !== "denied"
          : this.#shownIn([screen]).some((item) => item.space === space);
        if (isKept) this.#unpurged.push(screen.title);
      }
    });
  }

  #issuesIn({ top, isAcross }: Place) {
    const [{ client }, { schema }] = [this.member, this.#setting];
    return isAcross
      ? client.collection<unknown>({ under: top }, "issues", { schema })
      : client.collection<unknown>(top, "issues", { schema });
  }

  /** The spaces whose items a screen should show. */
  #sightOf({ place: { top, isAcross } }: Screen): Set<DID> {
    const isShown = (space: DID) =>
      isAcross ? this.#setting.org.isUnder(space, top) : space === top;
    return new Set([...this.readable].filter(isShown));
  }

  #shownIn(screens: readonly Screen[]): { space: DID; id: string }[] {
    return screens.flatMap((screen) => {
      if (!(screen instanceof List) || screen.live.state.status !== "ready") return [];
      return screen.rowsOf(screen.live.state.value)
        .map(([id, , space]) => ({ space: space as DID, id }));
    });
  }
}
