/** Something that the cache can be asked to let go of. */
export abstract class Cached {
  /** What the cache has counted for it. Zero while it is not in the cache's queue. */
  weight = 0;
  used = false;
  /** Roughly the memory that `evict` would free. */
  abstract get footprint(): number;
  abstract evict(): void;
}
