import type { Grantee } from "../../../protocol/access/grantees.ts";
import type { Timer } from "../../../protocol/async/clock.ts";
import type { Context, FirstLane } from "../rounds/context.ts";
import { entriesOf } from "../cache/list_state.ts";
import type { Space } from "../cache/space.ts";
import { interrupt, logStoreFailure } from "../rounds/store_failure.ts";
import type { AccessIntent } from "../access/access_edit.ts";
import { editAccess } from "../access/access_commits.ts";
import { commitOwn } from "../commit/own_commit.ts";
import { entryFor, scheduleOf } from "../access/grant_schedule.ts";
import { loadTerms, TERMS, termsIn } from "../access/terms.ts";
import { Alarm } from "./alarm.ts";

const MAX_BATCH = 256;
const RETRY = 1_000;

/** Revokes the grants whose time has come. It goes before any other lane, so that nothing later gets ahead of one. */
export class Expiries implements FirstLane {
  readonly #context: Context;
  /** When to ask the store next. */
  #next = Infinity;
  /** The time at which the current lane began. */
  #now = -Infinity;
  readonly #alarm: Alarm;
  #retry: Timer | undefined;
  #stopped = false;

  constructor(context: Context) {
    this.#context = context;
    this.#alarm = new Alarm(context.clock, context.wake);
  }

  get hasWork(): boolean {
    return this.#next <= this.#now;
  }

  /** Call it before each lane. */
  look(): void {
    this.#now = this.#context.clock.now();
  }

  isOverdue(space: Space): boolean {
    return space.due <= this.#now || (!!space.tree && space.tree.due <= this.#now);
  }

  expect(time: number): void {
    if (time >= this.#next) return;
    this.#next = time;
    if (!this.#stopped) this.#alarm.set(time);
  }

  async run(): Promise<void> {
    const { store, cache, ownership } = this.#context;
    const now = this.#now;
    this.#next = Infinity;
    try {
      const dues = await store.readDues(MAX_BATCH);
      const ripe = dues.filter(({ due }) => due <= now);
      const dids = ripe.map(({ space }) => space).filter(ownership.owns);
      if (dids.length > 0) {
        await cache.loadSpaces(dids);
        const spaces = dids.flatMap((did) => cache.find(did) ?? []);
        await loadTerms(this.#context, spaces);
        await commitOwn(this.#context, (stage, space) => {
          const [intent, due] = expiryIn(space, now);
          return stage.applyOwn(space, (attempt) => {
            attempt.isExempt = true;
            stage.setDue(space, Math.min(due, editAccess(this.#context, attempt, intent)));
          });
        }, { spaces });
      }
      if (ripe.length < MAX_BATCH) this.expect(dues[ripe.length]?.due ?? Infinity);
      else if (dids.length > 0) this.expect(ripe[0].due);
      else this.#retryLater();
    } catch (error) {
      logStoreFailure(this.#context, error);
      // Those whose time is up must not go on reading because the store can't be written.
      for (const space of [...cache.spaces]) {
        if (this.isOverdue(space)) interrupt(this.#context, space);
      }
      this.#retryLater();
    }
  }

  stop(): void {
    this.#stopped = true;
    this.#alarm.set(Infinity);
    this.#retry?.cancel();
  }

  /** On a timer, since the wall clock may be set back meanwhile, and overdue spaces serve nobody. */
  #retryLater(): void {
    this.#retry?.cancel();
    if (!this.#stopped) this.#retry = this.#context.clock.after(RETRY, () => this.expect(0));
  }
}

function expiryIn(space: Space, now: number): [intent: AccessIntent, due: number] {
  const access: NonNullable<AccessIntent["access"]>[number][] = [];
  let due = Infinity;
  const list = entriesOf(space.list);
  const { endings = {} } = termsIn(space.documents.get(TERMS)!);
  for (const [grantee, ending] of Object.entries(endings)) {
    if (ending.at > now) due = Math.min(due, ending.at);
    else {
      const left = scheduleOf(list[grantee], ending).filter(({ until = Infinity }) => until > now);
      access.push([grantee as Grantee, ...entryFor(left, ending.rejoins)]);
    }
  }
  return [{ access: typeof space.list === "object" ? access : [], cause: "expiry" }, due];
}
