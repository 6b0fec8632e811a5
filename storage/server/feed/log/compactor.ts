import type { Timer } from "../../../../protocol/async/clock.ts";
import type { CommitHook } from "../../commit/commit_hook.ts";
import { Chore } from "../../rounds/chore.ts";
import { type Context, type Lane, SOLE_OWNER } from "../../rounds/context.ts";
import type { Retention } from "../../sessions/retention.ts";
import { compact } from "./compact.ts";

/**
 * A pass reads the whole log, so it waits until the log has grown by this many times what the last one
 * kept, and by `LEAST_GROWTH` entries more. Each entry then pays for a fixed share of a pass. Replaced entries
 * slow readers down, and passes slow writers down, so a busy server lets more pile up.
 */
const GROWTH = { calm: 1, busy: 7 };
const LEAST_GROWTH = 20_000;
/** A server is busy while it appends more entries a second than this. */
const BUSY_RATE = 2_500;
/** Milliseconds until it looks again, after a pass was put off because it was busy. */
const PUT_OFF = 5_000;
/** The share of `heapShare` that a pass may take. */
const HEAP = 1 / 8;
/** The fewest of this server's entries between two looks at the log's size. */
const LOOK_EVERY = 4_096;
/** In a cluster it also looks after so many leases, for what the other servers have appended. */
const LEASES_PER_LOOK = 5;
/** A tombstone may outstay its retention by this share, so that passes are rare in a quiet store. */
const SLACK = 1 / 8;

/** Decides when the change log is compacted. Of the servers that share a store, one does that. */
export class Compactor implements Lane {
  readonly hook: CommitHook = {
    written: ({ changeLog }) => void (this.#appended += changeLog?.length ?? 0),
  };
  readonly #context: Context;
  readonly #retention: Retention;
  readonly #chore: Chore;
  /** The entries that this server has appended since its last look. */
  #appended = 0;
  /** It looks again after so many, and in each new retention period. */
  #lookAfter = LOOK_EVERY;
  #lastLook: { readonly time: number; readonly period: number; readonly isBusy: boolean };
  #timer: Timer | undefined;
  #clusterTimer: Timer | undefined;

  constructor(context: Context, retention: Retention) {
    this.#context = context;
    this.#retention = retention;
    this.#lastLook = { time: context.clock.now(), period: retention.current, isBusy: false };
    this.#chore = new Chore(context, () => this.#compactIfDue());
    if (context.ownership !== SOLE_OWNER) this.#lookRegularly();
  }

  get hasWork(): boolean {
    return this.#shouldLook || this.#chore.hasWork;
  }

  async run(): Promise<void> {
    if (this.#shouldLook) this.#look();
    if (this.#chore.hasWork) await this.#chore.run();
  }

  stop(): void {
    this.#timer?.cancel();
    this.#clusterTimer?.cancel();
    this.#chore.stop();
  }

  get #shouldLook(): boolean {
    return this.#appended >= this.#lookAfter || this.#lastLook.period !== this.#retention.current;
  }

  #look(): void {
    const time = this.#context.clock.now();
    const isBusy = this.#appended > BUSY_RATE * (time - this.#lastLook.time) / 1_000;
    this.#lastLook = { time, period: this.#retention.current, isBusy };
    [this.#appended, this.#lookAfter] = [0, LOOK_EVERY];
    this.#timer?.cancel();
    this.#chore.start();
  }

  #lookRegularly(): void {
    const { clock, settings } = this.#context;
    this.#clusterTimer = clock.after(LEASES_PER_LOOK * settings.timing.ownership, () => {
      this.#lookRegularly();
      if (this.#context.ownership.owns(this.#context.audience)) this.#look();
    });
  }

  async *#compactIfDue(): AsyncGenerator<void, void> {
    const { store, settings, clock, ownership, audience } = this.#context;
    if (!ownership.owns(audience)) return;
    const { kept, grown, oldest = 0 } = await store.readCompaction();
    const period = this.#retention.current;
    const retained = this.#retention.periodsIn(settings.timing.tombstones);
    const roomAt = (growth: number) => growth * kept + LEAST_GROWTH - grown;
    const room = roomAt(this.#lastLook.isBusy ? GROWTH.busy : GROWTH.calm);
    if (room > 0 && period - oldest <= retained * (1 + SLACK)) {
      // A look may cost a count of the new entries, so looks are rarer in a larger log.
      this.#lookAfter = Math.max(LOOK_EVERY, kept / 8);
      this.#timer?.cancel();
      if (roomAt(GROWTH.calm) <= 0) this.#timer = clock.after(PUT_OFF, () => this.#look());
      return;
    }
    const [{ tombstonesPerTree }, heap] = [settings.limits, HEAP * settings.heapShare];
    for await (const _ of compact(store, { period, retained, tombstonesPerTree, heap })) {
      yield;
      if (!ownership.owns(audience)) return;
    }
  }
}
