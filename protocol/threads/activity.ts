import { MAX_DID_LENGTH, MAX_ID_LENGTH } from "../errors/limits.ts";

/** A handler or an output of a piece. */
export interface Work {
  readonly space: string;
  readonly piece: string;
  readonly name: string;
}

/**
 * The most characters in a label, which is a `Work`'s three fields joined. A longer label is cut.
 */
const LABEL_LENGTH = MAX_DID_LENGTH + 2 * MAX_ID_LENGTH;

/** What a serving runtime is running, in memory that its server can read when that thread is stuck or dead. */
export class Activity {
  readonly buffer: SharedArrayBuffer;
  /**
   * Element 0 is 1 while work runs. Elements 1 to 3 are
   * the lengths of the label's parts.
   */
  readonly #counts: Int32Array;
  readonly #label: Uint16Array;
  #last: Work | undefined;

  constructor(buffer: SharedArrayBuffer = new SharedArrayBuffer(16 + 2 * LABEL_LENGTH)) {
    this.buffer = buffer;
    this.#counts = new Int32Array(buffer, 0, 4);
    this.#label = new Uint16Array(buffer, 16);
  }

  get current(): Work | undefined {
    if (Atomics.load(this.#counts, 0) === 0) return undefined;
    let end = 0;
    const [space, piece, name] = [...this.#counts.subarray(1)].map((length) =>
      String.fromCharCode(...this.#label.subarray(end, end += length))
    );
    return { space, piece, name };
  }

  run<T>(work: Work, job: () => T): T {
    const { space, piece, name } = work;
    const last = this.#last;
    if (space !== last?.space || piece !== last.piece || name !== last.name) {
      this.#last = work;
      this.#counts.set([space.length, piece.length, name.length], 1);
      const label = (space + piece + name).slice(0, LABEL_LENGTH);
      for (let i = 0; i < label.length; i++) this.#label[i] = label.charCodeAt(i);
    }
    Atomics.store(this.#counts, 0, 1);
    try {
      return job();
    } finally {
      this.clear();
    }
  }

  /** Says that no work is running. */
  clear(): void {
    Atomics.store(this.#counts, 0, 0);
  }
}
