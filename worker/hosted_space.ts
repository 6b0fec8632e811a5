import type { Stop } from "../protocol/async/listeners.ts";
import type { Commit, Read } from "../protocol/document/commit.ts";
import { equal } from "../protocol/json/diff.ts";
import type { DocumentName } from "../protocol/document/document_name.ts";
import { toErrorData } from "../protocol/errors/error_data.ts";
import type { Json } from "../protocol/json/json.ts";
import type { WorkerEvent } from "../protocol/threads/worker_messages.ts";
import type { Outcome } from "../storage/client/commit_queue.ts";
import type { Replica } from "../storage/replica/replica.ts";
import type { DocumentEvent } from "../storage/replica/replica_document.ts";

/** No document has this version, so a commit that claims to have read it conflicts, in its turn. */
const STALE_READ = "-";

const FROM_HOST = Symbol();

/** A space that the host is using. It relays the replica's news, and takes the host's commits. */
export class HostedSpace {
  readonly replica: Replica;
  readonly #id: number;
  readonly #send: (event: WorkerEvent) => void;
  readonly #stops: Stop[];
  /** How many commits the host has sent. */
  #received = 0;
  /** The session's number for a commit, less the host's. It holds from commit `#alignedFrom` on. */
  #offset: number;
  #alignedFrom = 1;
  /** Whether the session has had commits other than the host's. */
  #mixed: boolean;

  constructor(id: number, replica: Replica, send: (event: WorkerEvent) => void) {
    this.replica = replica;
    this.#id = id;
    this.#send = send;
    this.#offset = replica.session.nextCommit - 1;
    this.#mixed = replica.session.pendingCommits > 0;
    this.#stops = [replica.hold(), replica.statusListeners.add(() => this.#sendStatus())];
    if (replica.live || replica.denial || replica.failure) this.#sendStatus();
  }

  /** Sends the confirmed copy and its changes. The host adds its own pending writes. */
  watch(id: number, name: DocumentName): Stop {
    const relay = (event: DocumentEvent) => {
      const version = document.version!;
      if (event.kind === "changed") {
        // The host folds in its own commits itself.
        if (!event.commit || !(FROM_HOST in event.commit)) {
          this.#send(["change", id, version, event.patch]);
        }
      } else if (event.kind === "loaded") {
        const value = document.confirmed;
        this.#send(
          value === undefined ? ["document", id, version] : ["document", id, version, value],
        );
      } else if (event.kind === "failed") this.#send(["failed", id, toErrorData(event.error)]);
    };
    // A pattern may have kept it since it failed.
    this.replica.repeatFailedLoads(name);
    const stop = this.replica.observe(name, relay);
    const document = this.replica.find(name)!;
    if (document.version !== undefined) relay({ kind: "loaded" });
    return stop;
  }

  commit(commit: Commit): void {
    const offset = this.replica.session.nextCommit - ++this.#received;
    this.#mixed ||= offset !== this.#offset;
    if (offset !== this.#offset) [this.#offset, this.#alignedFrom] = [offset, this.#received];
    const reads = commit.reads?.map((read) => this.#renumber(read));

    this.replica.commit(Object.assign(commit, { reads, [FROM_HOST]: true }), this.#settled);
  }

  close(): void {
    for (const stop of this.#stops) stop();
  }

  readonly #settled = ({ version, error }: Outcome): void => {
    if (!error) return this.#send(version ? ["applied", this.#id, version] : ["applied", this.#id]);
    // Until the host hears of this, what it reads may show the write that failed.
    this.#alignedFrom = this.#received + 1;
    this.#send(["unapplied", this.#id, toErrorData(error)]);
  };

  #renumber(read: Read): Read {
    const [name, version, after] = read;
    if (after === undefined) return read;
    const renumbered: Read = [name, version, after + this.#offset];
    // The host does not see a handler's writes until they are confirmed. Where there have been any,
    // it must have read exactly what the replica holds.
    const exact = !this.#mixed || equal(this.replica.find(name)?.read as Json, renumbered as Json);
    return after < this.#alignedFrom || !exact ? [name, STALE_READ] : renumbered;
  }

  #sendStatus(): void {
    const { denial, failure, live } = this.replica;
    const error = denial ?? failure;
    this.#send(
      error
        ? ["space", this.#id, denial ? "denied" : "failed", toErrorData(error)]
        : ["space", this.#id, live ? "live" : "stale"],
    );
  }
}
