import type { Timer } from "../../../protocol/async/clock.ts";
import { Listeners } from "../../../protocol/async/listeners.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import { messageOf, StoreError } from "../../../protocol/errors/errors.ts";
import { type Claim, slotOf } from "../../../protocol/identity/slots.ts";
import type { Context, Ownership } from "../rounds/context.ts";
import type { MemoryServer } from "../memory_server.ts";
import { applyDisabled } from "../sharing/disabling.ts";
import type { Changes, Store } from "../store/store.ts";
import { NOT_OWNER } from "../../endpoint/refusals.ts";
import { interrupt, logStoreFailure } from "../rounds/store_failure.ts";
import type { Arbiter } from "./arbiter.ts";

/** A lease is renewed this often within its length, and is trusted for all but one such part. */
const RENEWALS = 6;

type State =
  | { readonly state: "out" | "left" }
  | { readonly state: "in"; renewedAt: number; expiry?: Timer };

/** This server's place among those that share a store: its lease, and the slots that it serves. */
export class Membership implements Ownership {
  /** Told after a change of `claims` or `peers`. */
  readonly listeners = new Listeners();
  peers: readonly string[] = [];
  readonly #arbiter: Arbiter;
  readonly #server: MemoryServer;
  readonly #terms = new Map<number, number>();
  readonly #waits = new Set<Timer>();
  #state: State = { state: "out" };
  #url = "";
  #next: Timer | undefined;
  #stepping: Promise<void> | undefined;
  /** A change of slots that is waiting for its place between rounds, or for the arbiter. */
  #moving: Promise<unknown> | undefined;
  #again = false;
  #troubled = false;

  constructor(arbiter: Arbiter, server: MemoryServer) {
    this.#arbiter = arbiter;
    this.#server = server;
    arbiter.listen({
      changed: () => void this.#step(),
      doubt: () => this.#lose("a call to the store is in doubt"),
      access: () => server.context.accessFeed.logListeners.emit(),
    });
  }

  get claims(): Claim[] {
    return [...this.#terms];
  }

  readonly owns = (space: DID): boolean => this.#terms.has(slotOf(space));

  /** Resolves after the first attempt to join. `url` is where others reach this server. */
  async start(url: string): Promise<void> {
    this.#url = url;
    await this.#step();
    await this.#moving;
  }

  /** A process that was suspended hears from its sockets before its timers fire. */
  verify(): void {
    const standing = this.#state;
    if (standing.state !== "in") return;
    // A clock that has been set back can't tell how long the process was away.
    const age = Math.abs(this.#server.context.clock.now() - standing.renewedAt);
    if (age > this.#trusted) this.#lose("its lease ran out");
  }

  /** Within a lease each has either renewed, which tells it, or given up its slots. */
  allHaveHeard(): Promise<void> {
    const { clock, settings } = this.#server.context;
    return new Promise((resolve) => {
      const timer = clock.after(settings.timing.ownership, () => {
        this.#waits.delete(timer);
        resolve();
      });
      this.#waits.add(timer);
    });
  }

  /** `store`, refusing a write that was decided before its space was given up. */
  guard(store: Store): Store {
    const failed = (error: unknown) => {
      // It is still under way, and only the end of this membership can keep it from a slot that moves.
      if (error instanceof StoreError && error.code === "deadline") this.#lose(error.message);
      throw error;
    };
    const write = (changes: Changes) =>
      [changes.documents, changes.watermarks, changes.spaces].every((rows) =>
          rows.every(({ space }) => this.owns(space))
        )
        ? store.write(changes).catch(failed)
        : Promise.reject(fromErrorData(NOT_OWNER));
    return { ...store, write };
  }

  /** Hands every slot over at once, instead of letting the lease run out. */
  async leave(): Promise<void> {
    const was = this.#state;
    this.#state = { state: "left" };
    this.#next?.cancel();
    if (was.state === "in") was.expiry?.cancel();
    // Between commit batches, so that what is being written gets its answer.
    await this.#server.tasks.add(() => Promise.resolve(this.#serve([]))).catch(() => {});
    // Their callers ask again, of another server.
    for (const timer of this.#waits) timer.cancel();
    await this.#stepping;
    await this.#arbiter.leave().catch((error) => logStoreFailure(this.#server.context, error));
  }

  get #trusted(): number {
    const lease = this.#server.context.settings.timing.ownership;
    return lease - lease / RENEWALS;
  }

  #step(): Promise<void> {
    if (this.#stepping) this.#again = true;
    if (this.#stepping || this.#state.state === "left" || !this.#url) return Promise.resolve();
    const { clock, settings } = this.#server.context;
    this.#next?.cancel();
    this.#again = false;
    return this.#stepping = this.#renew().catch((error) => this.#lose(messageOf(error))).then(
      () => {
        this.#stepping = undefined;
        if (this.#state.state === "left") return;
        this.#next = clock.after(
          this.#again ? 0 : settings.timing.ownership / RENEWALS,
          () => this.#step(),
        );
      },
    );
  }

  async #renew(): Promise<void> {
    const { context: { clock, settings, accessFeed }, tasks, parts } = this.#server;
    const lease = settings.timing.ownership;
    this.verify();
    if (this.#state.state === "out") {
      const out = this.#state;
      await this.#arbiter.join(this.#url, lease);
      if (this.#state !== out) return;
      this.#state = { state: "in", renewedAt: clock.now() };
      accessFeed.logListeners.emit();
    }
    const standing = this.#state;
    const asked = clock.now();
    const { bars } = settings;
    const changesSeen = bars.changedHere.length;
    const wasMoving = this.#moving;
    const { claims, share, peers, era, disabled } = await this.#arbiter.renew(lease);
    if (standing !== this.#state || standing.state !== "in") return;
    if (disabled) {
      const apply = (context: Context) => {
        // The answer may be older than what this server has changed since it asked.
        const newer = new Set(bars.changedHere.slice(changesSeen));
        const theirs = new Set(disabled).difference(newer);
        applyDisabled(context, theirs.union(bars.disabled.intersection(newer)));
      };
      const applied = tasks.add((context) => Promise.resolve(apply(context))).catch(() => {});
      // The lease is good only for a server that has shut them out: see `allHaveHeard`.
      if (disabled.some((principal) => !bars.disabled.has(principal))) await applied;
      if (standing !== this.#state) return;
    }
    standing.renewedAt = asked;
    standing.expiry?.cancel();
    standing.expiry = clock.after(this.#trusted, () => this.#lose("its lease ran out"));
    this.#troubled = false;
    parts.retention.catchUp(era);
    // The answer may list slots that we have released since.
    if (wasMoving) return void wasMoving.then(() => this.#step());
    const kept = claims.slice(0, share);
    if (
      claims.length === this.#terms.size && kept.length === claims.length &&
      `${peers}` === `${this.peers}`
    ) return;
    // Not awaited: a long round must not hold up the next renewal.
    this.#moving = tasks.add(() => {
      if (standing !== this.#state) return Promise.resolve(false);
      this.peers = peers;
      this.#serve(kept);
      return Promise.resolve(kept.length < claims.length);
    }).then(async (hasSpare) => {
      if (hasSpare && standing === this.#state) {
        await this.#arbiter.release(claims.slice(share).map(([slot]) => slot));
      }
    }).catch((error) => this.#lose(messageOf(error))).finally(() => this.#moving = undefined);
  }

  /** What memory holds of a slot that comes or goes is out of date, or is about to be. */
  #serve(claims: readonly Claim[]): void {
    const { context } = this.#server;
    const before = new Map(this.#terms);
    this.#terms.clear();
    for (const [slot, term] of claims) this.#terms.set(slot, term);
    for (const space of [...context.cache.spaces]) {
      const slot = slotOf(space.did);
      if (!before.has(slot) || before.get(slot) !== this.#terms.get(slot)) {
        interrupt(context, space);
      }
    }
    context.outboxes.flush();
    // Without a slot nothing can fall due, and the store may refuse to be asked.
    if (claims.length > 0) {
      this.#server.parts.expiries.expect(0);
      this.#server.parts.deletions.resume();
      this.#server.parts.purges.resume();
    }
    if (before.size !== claims.length) {
      context.settings.log({ event: "slots.changed", slots: claims.length });
    }
    this.listeners.emit();
  }

  #lose(cause: string): void {
    const was = this.#state;
    if (was.state === "left") return;
    if (!this.#troubled) this.#server.context.settings.log({ event: "lease.lost", cause });
    this.#troubled = true;
    if (was.state !== "in") return;
    was.expiry?.cancel();
    this.#state = { state: "out" };
    this.#serve([]);
  }
}
