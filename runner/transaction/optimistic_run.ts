import type { Commit, PieceEvent } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { PieceAction } from "../../protocol/pieces/pieces.ts";
import type { CommitBuilder } from "../../protocol/transaction/commit_builder.ts";
import type { Anchors } from "../../protocol/transaction/index_tracker.ts";
import { misuse } from "./pattern_errors.ts";

/** What an optimistic run needs of the handler run that it belongs to. */
interface HandlerRun {
  readonly seed: string | undefined;
  readonly unresolved: boolean;
  builderOf(space: DID): CommitBuilder;
}

/**
 * A client's run of handlers that the server is to run. It records the calls to send, and keeps
 * their writes only to show them until the server answers. If it can't predict the result, it shows
 * no writes.
 */
export class OptimisticRun {
  readonly #run: HandlerRun;
  readonly #calls: PieceEvent["calls"][number][] = [];
  #space: DID | undefined;
  #inCall = false;
  #withdrawn = false;
  #changedAccess = false;

  constructor(run: HandlerRun) {
    this.#run = run;
  }

  /**
   * Records `action` and runs `code`, which performs it. A call nested in another is run but not
   * recorded.
   */
  call<T>(space: DID, id: string, action: () => PieceAction, code: () => T): T | undefined {
    if (this.#inCall) return code();
    if ((this.#space ??= space) !== space || this.#changedAccess) throw mixed();
    this.#calls.push([id, action()]);
    this.#inCall = true;
    try {
      return code();
    } catch {
      // The handler may have thrown on an outdated copy, so show no writes and let the server
      // decide.
      this.#withdrawn = true;
    } finally {
      this.#inCall = false;
    }
  }

  checkWrite(): void {
    if (this.#inCall) return;
    throw misuse(
      "The server runs the patterns, so a listener or a bound input can't write: call a handler that the pattern returns",
    );
  }

  checkAccessChange(): void {
    if (this.#inCall) return;
    if (this.#space) throw mixed();
    this.#changedAccess = true;
  }

  /** The event and the writes to show until it is answered, if anything was called. */
  finish(anchors: Anchors | undefined): { space: DID; commit: Commit } | undefined {
    const [run, space] = [this.#run, this.#space];
    if (!space) return undefined;
    const writes = this.#withdrawn || run.unresolved ? [] : run.builderOf(space).commit.writes;
    const seen = anchors?.size ? [...anchors] : undefined;
    return {
      space,
      commit: { writes, event: { seed: run.seed, calls: this.#calls, anchors: seen } },
    };
  }
}

function mixed(): Error {
  return misuse(
    "The server runs the patterns, so one listener can only call handlers in one space: put the rest in a handler",
  );
}
