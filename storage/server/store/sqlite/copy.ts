import type { ProgressOptions } from "../progress.ts";

/** How to do a long job on a store's file. */
export interface FileJobOptions extends ProgressOptions {
  /** Stops the job, which then leaves nothing behind and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

/**
 * Deno's `backup` blocks its thread until the end, so it gets one of its own. That is given as text,
 * because a package can't count on a worker's URL. Each step of 4 MiB is flushed: one long flush at the
 * end would hold up the server's own.
 */
const COPIER = `
  import { closeSync, fdatasyncSync, openSync } from "node:fs";
  import { backup, DatabaseSync } from "node:sqlite";
  async function copy({ from, to, stop }) {
    const file = openSync(to, "wx", 0o600);
    let source;
    try {
      source = new DatabaseSync(from, { readOnly: true });
      // The read pins one snapshot for all the steps.
      source.exec("PRAGMA busy_timeout = 10000; BEGIN; SELECT count(*) FROM sqlite_schema");
      const progress = ({ totalPages, remainingPages }) => {
        if (Atomics.load(stop, 0)) throw new Error("it was stopped");
        fdatasyncSync(file);
        postMessage({ progress: [totalPages - remainingPages, totalPages] });
      };
      await backup(source, to, { rate: 1024, progress });
    } finally {
      source?.close();
      closeSync(file);
    }
  }
  onmessage = ({ data }) =>
    copy(data).then(() => postMessage({}), (error) => postMessage({ failure: error.message }));`;

/** Copies a database, as it is at one moment, to a new file. This thread stays free meanwhile. */
export async function copyDatabase(
  from: string,
  to: string,
  { onProgress, signal }: FileJobOptions,
): Promise<void> {
  signal?.throwIfAborted();
  const stop = new Int32Array(new SharedArrayBuffer(4));
  const abort = () => void Atomics.store(stop, 0, 1);
  const worker = new Worker(`data:text/javascript,${encodeURIComponent(COPIER)}`, {
    type: "module",
  });
  signal?.addEventListener("abort", abort);
  let thrown: unknown;
  const failure = await new Promise<string | undefined>((resolve) => {
    worker.onerror = (event) => (event.preventDefault(), resolve(event.message));
    worker.onmessage = ({ data }: { data: { progress?: [number, number]; failure?: string } }) => {
      if (!data.progress) return resolve(data.failure);
      try {
        onProgress?.(...data.progress);
      } catch (error) {
        thrown ??= error;
        abort();
      }
    };
    worker.postMessage({ from, to, stop });
  });
  worker.terminate();
  signal?.removeEventListener("abort", abort);
  signal?.throwIfAborted();
  if (thrown || failure !== undefined) throw thrown ?? new Error(failure);
}
