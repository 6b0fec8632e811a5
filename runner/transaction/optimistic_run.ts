import type { Commit, PieceEvent } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { PieceAction } from "../../protocol/pieces/pieces.ts";
import type { CommitBuilder } from "../../protocol/transaction/commit_builder.ts";
import { misuse } from "./pattern_errors.ts";

/** What it needs of the run that it is a part of. */
interface HandlerRun {
  readonly seed: string | undefined;
  readonly unresolved: boolean;
  builderOf(space: DID): CommitBuilder;
}

/**
 * A client's run of handlers that the server is to run. It notes the calls, and keeps their writes
 * only to show them meanwhile. Whatever it can't foresee, it shows nothing of.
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

  /** Runs `code`, which is what `action` does. Inside another call it is only a part of that. */
  call<T>(space: DID, id: string, action: () => PieceAction, code: () => T): T | undefined {
    if (this.#inCall) return code();
    if ((this.#space ??= space) !== space || this.#changedAccess) throw mixed();
    this.#calls.push([id, action()]);
    this.#inCall = true;
    try {
      return code();
    } catch {
      // It may have thrown on a copy that is out of date, so the server has the last word.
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
  finish(): { space: DID; commit: Commit } | undefined {
    const [run, space] = [this.#run, this.#space];
    if (!space) return undefined;
    const writes = this.#withdrawn || run.unresolved ? [] : run.builderOf(space).commit.writes;
    return { space, commit: { writes, event: { seed: run.seed, calls: this.#calls } } };
  }
}

function mixed(): Error {
  return misuse(
    "The server runs the patterns, so one listener can only call handlers in one space: put the rest in a handler",
  );
}
