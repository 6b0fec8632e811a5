import type { DID } from "../../../protocol/identity/did.ts";
import { overLimit } from "../../../protocol/errors/errors.ts";
import type { Settings } from "../../endpoint/settings.ts";
import type { Space } from "../cache/space.ts";
import type { PersonalBytes, Store } from "../store/store.ts";
import { allows } from "./policy.ts";

/** In a space, only so many principals' documents are ever left out: those who hold the most. */
const MOST_PRINCIPALS = 4_096;
/** Personal documents can't grow once former writers hold this many times `spaceBytes`. */
const MOST_LEFT_BEHIND = 2;
/** One batch of commits grows a space by less than this many times `frameSize`. */
const MOST_FRAMES = 64;

/** What was read of a space, and the state of access at that time. */
interface Holdings {
  readonly principals: readonly PersonalBytes[];
  readonly version: number;
  readonly disabled: ReadonlySet<DID>;
  /** The last sum, and the state of access that it was for. */
  sum?: { readonly version: number; readonly bytes: number };
}

/** What a space would hold after a write that grows it. */
export interface Usage {
  readonly bytes: number;
  /** Whether `user` or `session` documents grow. */
  readonly isPersonal?: boolean;
}

/**
 * Holds a space to `spaceBytes`. Only its principal can delete a `user` or a `session` document, so
 * those of someone who may no longer write are kept, and do not count.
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
   * Loads what `check` needs, for a space that is nearly full or would be with `arriving` more bytes. A
   * former writer's total stays as it is, so it is read again only when access has changed.
   */
  load(space: Space, arriving = 0): Promise<void> | undefined {
    const { limits, bars: { disabled } } = this.#settings;
    if (space.bytes + arriving + MOST_FRAMES * limits.frameSize <= limits.spaceBytes) return;
    const [known, version] = [this.#holdings.get(space), space.accessVersion];
    if (known && known.version === version && known.disabled === disabled) return;
    return this.#store.readPersonalBytes({ space: space.did, limit: MOST_PRINCIPALS })
      .then((principals) => void this.#holdings.set(space, { principals, version, disabled }));
  }

  /** Call it before a change of access, and when documents go other than by a commit. */
  forget(space: Space): void {
    this.#holdings.delete(space);
  }

  /** Throws if the space has no room. */
  check(space: Space, { bytes, isPersonal }: Usage): void {
    const { spaceBytes } = this.#settings.limits;
    if (bytes <= spaceBytes) return;
    const leftBehind = this.#leftBehind(space);
    if (bytes - leftBehind > spaceBytes) {
      throw overLimit("The space's content", "spaceBytes", spaceBytes);
    }
    // Otherwise an owner could store without bound, by admitting and revoking one key after another.
    if (isPersonal && leftBehind > MOST_LEFT_BEHIND * spaceBytes) {
      throw overLimit("What former writers have left in the space", "spaceBytes", spaceBytes);
    }
  }

  #leftBehind(space: Space): number {
    const known = this.#holdings.get(space);
    if (!known) return 0;
    const version = space.accessVersion;
    if (known.sum && known.sum.version === version) return known.sum.bytes;
    let bytes = 0;
    for (const held of known.principals) {
      const request = { space, principal: held.principal, needs: "WRITE" } as const;
      if (!allows(this.#settings, request)) bytes += held.bytes;
    }
    known.sum = { version, bytes };
    return bytes;
  }
}
