import { Worker } from "node:worker_threads";
import { messageOf } from "../../../../protocol/errors/errors.ts";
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
  import { Buffer } from "node:buffer";
  import { closeSync, fdatasyncSync, fstatSync, openSync, readSync, writeSync } from "node:fs";
  import { backup, DatabaseSync } from "node:sqlite";
  import { parentPort, workerData } from "node:worker_threads";
  const postMessage = (message) => parentPort.postMessage(message);
  async function copy({ from, to, stop }) {
    const file = openSync(to, "wx+", 0o600);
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
      clearGaps(file, stop);
    } finally {
      source?.close();
      closeSync(file);
    }
  }
  // The gap between a b-tree page's pointers and its cells can hold old copies of rows, since deleted.
  // The layout is in https://sqlite.org/fileformat.html.
  function clearGaps(file, stop) {
    const slice = Buffer.alloc(4 * 2 ** 20), zeros = Buffer.alloc(2 ** 16);
    readSync(file, slice, 0, 100, 0);
    const size = slice.readUInt16BE(16), length = fstatSync(file).size;
    // With pages of 64 KiB, pointer maps or this many pages, a first byte does not tell a b-tree page.
    if (size < 512 || slice.readUInt32BE(52) !== 0 || length / size >= 2 ** 25) return;
    for (let at = size, read; (read = readSync(file, slice, 0, slice.length, at)) > 0; at += read) {
      if (Atomics.load(stop, 0)) throw new Error("it was stopped");
      if (read % size !== 0) throw new Error("its copy could not be read back");
      for (let page = 0; page < read; page += size) {
        const header = { 2: 12, 5: 12, 10: 8, 13: 8 }[slice[page]];
        const start = header + 2 * slice.readUInt16BE(page + 3), end = slice.readUInt16BE(page + 5);
        if (!header || start >= end || end > size) continue;
        if (slice.subarray(page + start, page + end).equals(zeros.subarray(start, end))) continue;
        writeSync(file, zeros, 0, end - start, at + page + start);
      }
      fdatasyncSync(file);
    }
  }
  copy(workerData).then(() => postMessage({}), (error) => postMessage({ failure: error.message }));`;

/** Copies a database, as it is at one moment, to a new file. This thread stays free meanwhile. */
export async function copyDatabase(
  from: string,
  to: string,
  { onProgress, signal }: FileJobOptions,
): Promise<void> {
  signal?.throwIfAborted();
  const stop = new Int32Array(new SharedArrayBuffer(4));
  const abort = () => void Atomics.store(stop, 0, 1);
  const worker = new Worker(new URL(`data:text/javascript,${encodeURIComponent(COPIER)}`), {
    workerData: { from, to, stop },
  });
  signal?.addEventListener("abort", abort);
  let thrown: unknown;
  const failure = await new Promise<string | undefined>((resolve) => {
    worker.on("error", (error) => resolve(messageOf(error)));
    worker.on("message", (data: { progress?: [number, number]; failure?: string }) => {
      if (!data.progress) return resolve(data.failure);
      try {
        onProgress?.(...data.progress);
      } catch (error) {
        thrown ??= error;
        abort();
      }
    });
  });
  worker.terminate();
  signal?.removeEventListener("abort", abort);
  signal?.throwIfAborted();
  if (thrown || failure !== undefined) throw thrown ?? new Error(failure);
}
