// `terminate()` and `self.close()` raise no event, but they do free a worker's Web Locks.
import { locks } from "../platform/platform.ts";

/** Takes a lock for the rest of this worker's life, and returns its name. */
export function holdLifeLock(): Promise<string> {
  const name = `postern-worker-${crypto.randomUUID()}`;
  return new Promise((resolve, reject) => {
    locks()!.request(name, {}, () => new Promise(() => resolve(name))).catch(reject);
  });
}

/** Calls `ended` when the holder of a life lock is gone, unless `signal` fires first. */
export function watchLifeLock(name: string, signal: AbortSignal, ended: () => void): void {
  locks()!.request(name, { signal }, ended).catch(() => {});
}
