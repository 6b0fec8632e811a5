// `terminate()` and `self.close()` raise no event, but they do free a worker's Web Locks.

interface Locks {
  request(
    name: string,
    options: { signal?: AbortSignal; ifAvailable?: boolean },
    granted: (lock: object | null) => unknown,
  ): Promise<unknown>;
}

/** Deno has Web Locks, though its type declarations lack them. */
export const locks = (): Locks => (navigator as unknown as { locks: Locks }).locks;

/** Takes a lock for the rest of this worker's life, and returns its name. */
export function holdLifeLock(): Promise<string> {
  const name = `postern-worker-${crypto.randomUUID()}`;
  return new Promise((resolve, reject) => {
    locks().request(name, {}, () => new Promise(() => resolve(name))).catch(reject);
  });
}

/** Calls `ended` when the holder of a life lock is gone, unless `signal` fires first. */
export function watchLifeLock(name: string, signal: AbortSignal, ended: () => void): void {
  locks().request(name, { signal }, ended).catch(() => {});
}
