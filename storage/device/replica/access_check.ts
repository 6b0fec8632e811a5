import { directoryOf, SPACES_VIEW } from "../../../protocol/access/directory.ts";
import type { Clock, Timer } from "../../../protocol/async/clock.ts";
import { oncePerTick } from "../../../protocol/async/once_per_tick.ts";
import { isDenial } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Replica } from "../../replica/replica.ts";
import type { StorageManager } from "../../replica/storage_manager.ts";

/** The most spaces that are asked about at once. */
const MAX_PROBES = 64;

/** The list says nothing of a space that it lacks, so those are asked about again this often. */
const REPEAT = 3_600_000;

interface CheckOptions {
  readonly clock: Clock;
  keptSpaces(): Promise<DID[]>;
  /** Every kept space has been found listed, admitted or denied. */
  passed(): void;
  denied(space: DID): void;
  /** The server has denied the principal altogether. */
  deniedAll(): void;
}

/**
 * Finds the revokes of spaces that are kept and not open. It follows the principal's list of spaces, and
 * opens only those that the list lacks: most are revoked, and a denial erases them as it does any space.
 */
export class AccessCheck {
  /** Whether the check has passed on the current connection. */
  hasPassed = false;
  #lastContact: number | undefined;
  #repeat: Timer | undefined;
  readonly #storage: StorageManager;
  readonly #options: CheckOptions;
  readonly #directory: Replica;
  /** The spaces that admit the principal without listing them, as one with a `"*"` entry does. */
  readonly #admitted = new Set<DID>();
  #state: "idle" | "running" | "outdated" = "idle";
  readonly #runSoon = oncePerTick(() => this.#run());

  constructor(storage: StorageManager, options: CheckOptions) {
    this.#storage = storage;
    this.#options = options;
    const directory = this.#directory = storage.open(directoryOf(storage.principal));
    directory.observe(SPACES_VIEW, this.#runSoon);
    directory.statusListeners.add(() => {
      this.#lastContact = this.contactAt;
      this.hasPassed = false;
      if (directory.denial) options.deniedAll();
      else this.repeat();
    });
  }

  /** When the server was last heard on a connection on which the check had passed. */
  get contactAt(): number | undefined {
    return this.hasPassed ? this.#storage.client.heardAt : this.#lastContact;
  }

  stop(): void {
    this.#repeat?.cancel();
    this.#repeat = undefined;
  }

  /** Runs the check from the start. */
  repeat(): void {
    this.stop();
    this.#admitted.clear();
    this.#runSoon();
  }

  async #run(): Promise<void> {
    if (!this.#directory.live) return;
    if (this.#state !== "idle") return void (this.#state = "outdated");
    this.#state = "running";
    const passes = await this.#check().catch(() => false);
    const isOutdated = this.#state !== "running";
    this.#state = "idle";
    if (isOutdated) this.#runSoon();
    if (!this.#directory.live) return;
    if (!passes || this.#admitted.size > 0) {
      this.#repeat ??= this.#options.clock.after(REPEAT, () => this.repeat());
    }
    if (!passes || isOutdated || this.hasPassed) return;
    this.hasPassed = true;
    this.#options.passed();
  }

  async #check(): Promise<boolean> {
    const kept = await this.#options.keptSpaces();
    const listed = this.#directory.find(SPACES_VIEW)!.confirmed as object | undefined ?? {};
    const unlisted = kept.filter((space) => {
      if (Object.hasOwn(listed, space)) return void this.#admitted.delete(space);
      return space !== this.#directory.space && !this.#admitted.has(space);
    });
    const room = this.#storage.client.room ?? 0;
    const width = Math.max(1, Math.min(MAX_PROBES, Math.floor(room / 8)));
    let passes = true;
    while (unlisted.length > 0) {
      const verdicts = await Promise.all(
        unlisted.splice(0, width).map((space) => this.#probe(space)),
      );
      passes &&= verdicts.every(Boolean);
    }
    return passes;
  }

  /** Returns whether the server has given a verdict. */
  async #probe(space: DID): Promise<boolean> {
    const replica = this.#storage.open(space);
    const release = replica.hold();
    const error = await replica.session.synced();
    release();
    if (!error) this.#admitted.add(space);
    else if (isDenial(error)) this.#options.denied(space);
    return !error || isDenial(error);
  }
}
