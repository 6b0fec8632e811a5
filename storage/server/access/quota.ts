import type { DID } from "../../../protocol/identity/did.ts";
import { overLimit } from "../../../protocol/errors/errors.ts";
import type { Settings } from "../../endpoint/settings.ts";
import type { Space } from "../cache/space.ts";
import type { Store } from "../store/store.ts";
import type { PersonalGrowth } from "./personal_allowance.ts";
import { allows } from "./policy.ts";
import { keptForWriters, readersRoom } from "./readers_room.ts";

/** In a space, only so many principals' documents are ever left out: those who hold the most. */
const MOST_PRINCIPALS = 4_096;
/** Personal documents can't grow once former writers hold this many times `spaceBytes`. */
const MOST_LEFT_BEHIND = 2;
/** One batch of commits grows a space by less than this many times `frameSize`. */
const MOST_FRAMES = 64;

/** What was read of a space, and the state of access at that time. */
interface Holdings {
  readonly principals: Map<DID, number>;
  readonly version: number;
  readonly disabled: ReadonlySet<DID>;
  /** The last sum, and the state of access that it was for. */
  sum?: { readonly version: number; bytes: number };
}

/** What a space would hold after a write that grows it. */
export interface Usage {
  readonly bytes: number;
  /** What the write does to `user` and `session` documents. */
  readonly personal?: PersonalGrowth;
  /** What the commits before it in its batch did to them. */
  readonly earlier?: PersonalGrowth;
}

/**
 * Holds a space to `spaceBytes`. Only its principal can delete a `user` or a `session` document, so
 * those of a reader or a former member are kept, and do not count.
 */
export class Quota {
  readonly #settings: Settings;
  readonly #store: Store;
  readonly #holdings = new WeakMap<Space, Holdings>();

  constructor(settings: Settings, store: Store) {
    this.#settings = settings;
    this.#store = store;
  }

  /**
   * Loads what the checks need, for a space that is nearly full or would be with `arriving` more bytes.
   * `written` keeps the totals in step, and they are read again only when access has changed.
   */
  load(space: Space, arriving = 0): Promise<void> | undefined {
    const { limits, bars: { disabled } } = this.#settings;
    const most = space.bytes + arriving + MOST_FRAMES * limits.frameSize;
    if (most <= readersRoom(limits.spaceBytes)) return;
    const [known, version] = [this.#holdings.get(space), space.accessVersion];
    if (known && known.version === version && known.disabled === disabled) return;
    return this.#store.readPersonalBytes({ space: space.did, limit: MOST_PRINCIPALS })
      .then((totals) => {
        const principals = new Map(totals.map(({ principal, bytes }) => [principal, bytes]));
        this.#holdings.set(space, { principals, version, disabled });
      });
  }

  /** A batch's changes to personal documents are durable. */
  written(space: Space, growth: PersonalGrowth): void {
    const known = this.#holdings.get(space);
    if (!known) return;
    const { principals } = known;
    // Once a principal may have been left out, a new one's total is not known.
    const isWhole = principals.size < MOST_PRINCIPALS;
    for (const [principal, bytes] of growth) {
      if (!isWhole && !principals.has(principal)) continue;
      principals.set(principal, (principals.get(principal) ?? 0) + bytes);
      if (!known.sum) continue;
      if (known.sum.version !== space.accessVersion) known.sum = undefined;
      else if (!this.#mayWrite(space, principal)) known.sum.bytes += bytes;
    }
  }

  /** Call it before a change of access, and when documents go other than by a commit. */
  forget(space: Space): void {
    this.#holdings.delete(space);
  }

  /** Throws if the space has no room. */
  check(space: Space, { bytes, personal, earlier }: Usage): void {
    const { spaceBytes } = this.#settings.limits;
    if (bytes <= spaceBytes) return;
    const leftBehind = this.#leftBehind(space) + this.#addedBehind(space, earlier) +
      this.#addedBehind(space, personal);
    if (bytes - leftBehind > spaceBytes) {
      throw overLimit("The space's content", "spaceBytes", spaceBytes);
    }
    // Otherwise an owner could store without bound, by admitting and revoking one key after another.
    const isPersonal = personal && [...personal.values()].some((added) => added > 0);
    if (isPersonal && leftBehind > MOST_LEFT_BEHIND * spaceBytes) {
      throw overLimit(
        "What readers and former writers keep in the space",
        "spaceBytes",
        spaceBytes,
      );
    }
  }

  /** Throws if the space has no room for what a reader's handler or upload adds. */
  checkForReader(
    space: Space,
    { bytes, isPersonal }: { bytes: number; isPersonal?: boolean },
  ): void {
    const { spaceBytes } = this.#settings.limits;
    if (bytes <= readersRoom(spaceBytes)) return;
    const leftBehind = this.#leftBehind(space);
    // Readers' own state does not count as content, and must stay short of `MOST_LEFT_BEHIND`.
    if (bytes - leftBehind > readersRoom(spaceBytes) || (isPersonal && leftBehind > spaceBytes)) {
      throw keptForWriters("space", spaceBytes);
    }
  }

  #leftBehind(space: Space): number {
    const known = this.#holdings.get(space);
    if (!known) return 0;
    const version = space.accessVersion;
    if (known.sum && known.sum.version === version) return known.sum.bytes;
    let bytes = 0;
    for (const [principal, held] of known.principals) {
      if (!this.#mayWrite(space, principal)) bytes += held;
    }
    known.sum = { version, bytes };
    return bytes;
  }

  /** The part of `growth` that `#leftBehind` will count once it is durable. */
  #addedBehind(space: Space, growth: PersonalGrowth | undefined): number {
    const principals = this.#holdings.get(space)?.principals;
    if (!principals || !growth) return 0;
    let bytes = 0;
    for (const [principal, added] of growth) {
      const isCounted = principals.size < MOST_PRINCIPALS || principals.has(principal);
      if (isCounted && !this.#mayWrite(space, principal)) bytes += added;
    }
    return bytes;
  }

  #mayWrite(space: Space, principal: DID): boolean {
    return allows(this.#settings, { space, principal, needs: "WRITE" });
  }
}
