import type { CommitMessage } from "../../protocol/wire/client_messages.ts";
import type { Commit, Version } from "../../protocol/document/commit.ts";
import { fromErrorData, withOutcome } from "../../protocol/errors/error_data.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import { Fifo } from "../../protocol/util/fifo.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { OutcomeMessage } from "../../protocol/wire/server_messages.ts";

/**
 * How a commit ended. An applied commit has no `version` if the documents from the server already
 * include it.
 */
export type Outcome =
  | { readonly version: Version | undefined; readonly result?: Json; readonly error?: undefined }
  | { readonly version?: undefined; readonly result?: undefined; readonly error: PosternError };

interface Pending {
  readonly n: number;
  readonly commit: Commit;
  readonly settle: (outcome: Outcome) => void;
  /** The server's retention period when the commit was first sent, and `undefined` until then. */
  retentionPeriod: number | undefined;
}

/** A session's unanswered commits. Each is settled exactly once, in order. */
export class CommitQueue {
  readonly #session: number;
  readonly #pending = new Fifo<Pending>();
  #last: number;
  /** The number of the last commit that was sent under an earlier open, whose answers are lost. */
  #doubtfulThrough = 0;
  #sentThrough = 0;

  /** `last` must be no lower than any number that this client has used in the space. */
  constructor(session: number, last: number) {
    this.#session = session;
    this.#last = last;
  }

  get size(): number {
    return this.#pending.size;
  }

  /** The number that the next commit will have. */
  get next(): number {
    return this.#last + 1;
  }

  add(commit: Commit, settle: Pending["settle"]): void {
    this.#pending.push({ n: ++this.#last, commit, settle, retentionPeriod: undefined });
  }

  /** Passes on each commit that has not gone out under the current open. */
  send(retentionPeriod: number, sink: { commit(message: CommitMessage): void }): void {
    const oldest = this.#pending.peek();
    if (!oldest) return;
    for (let i = Math.max(0, this.#sentThrough + 1 - oldest.n); i < this.#pending.size; i++) {
      const pending = this.#pending.peek(i)!;
      const { n } = pending;
      const { event, follows, stamp } = pending.commit;
      const commit = event ? { writes: [], event, follows, stamp } : pending.commit;
      const session = this.#session;
      const settled = oldest.n - 1;
      sink.commit({ type: "commit", session, n, settled, era: pending.retentionPeriod, ...commit });
      pending.retentionPeriod ??= retentionPeriod;
    }
    this.#sentThrough = this.#last;
  }

  /** Records that the open has ended, with no word of what became of the commits sent under it. */
  interrupt(): void {
    this.#doubtfulThrough = Math.max(this.#doubtfulThrough, this.#sentThrough);
    this.#sentThrough = 0;
  }

  /** Records that the server has refused the open, and so has looked at nothing sent under it. */
  withdraw(): void {
    this.#sentThrough = 0;
  }

  answer(message: OutcomeMessage): void {
    if (message.n !== this.#pending.peek()?.n || message.n > this.#sentThrough) {
      throw new Error(`Commit ${message.n} is not the next to be answered`);
    }
    const { settle } = this.#pending.shift()!;
    if (message.type === "commit/applied") {
      return settle({ version: message.version, result: message.result });
    }
    settle({ error: fromErrorData({ outcome: "unknown", ...message.error }) });
  }

  /**
   * Fails every unanswered commit. A server that ends a session has answered each commit that it
   * accepted under that open, so the unanswered commits are certainly rejected, unless they are
   * resends.
   */
  failAll(error: PosternError): void {
    const sent = this.#sentThrough;
    this.#sentThrough = 0;
    for (let left = this.#pending.size; left > 0; left--) {
      const { n, commit, settle } = this.#pending.shift()!;
      // An event's handler may have written to another space by now.
      const doubtful = n <= this.#doubtfulThrough || (commit.event && n <= sent);
      settle({ error: withOutcome(error, doubtful ? "unknown" : "rejected") });
    }
  }
}
