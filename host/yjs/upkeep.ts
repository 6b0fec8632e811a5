import type { Timer } from "../../protocol/async/clock.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Operation, Patch } from "../../protocol/json/patch.ts";
import type { OptimisticDocument } from "../../protocol/optimistic/optimistic_document.ts";
import type { Core } from "../core/core.ts";
import { UPDATES } from "./stored_text.ts";
import type { StoredUpdate } from "./update.ts";

/** The milliseconds from a compaction to its audit, which costs as much as loading the text. */
const AUDIT_DELAY = 30_000;

/** The writes that a binding makes for the stored text's sake and not for the app, and its audits. */
export class Upkeep {
  readonly #core: Core;
  readonly #space: DID;
  readonly #document: OptimisticDocument;
  /** Each key is put back only once, so that no two bindings undo each other's work for ever. */
  readonly #restored = new Set<string>();
  #audit: Timer | "due" | undefined;

  constructor(core: Core, space: DID, document: OptimisticDocument) {
    this.#core = core;
    this.#space = space;
    this.#document = document;
  }

  /**
   * Writes on condition that the update `required` is still stored. A failure is not reported, and no
   * device keeps the write, since it holds other members' text.
   */
  write(patch: Patch, required: string): Promise<void> {
    const writes = [[this.#document.name, patch] as const];
    const commit = { writes, requires: [{ path: [UPDATES, required] }], isTransient: true };
    return new Promise((resolve, reject) =>
      this.#core.pending.commit(this.#space, commit, { resolve, reject })
    );
  }

  /** Puts back the updates that the compaction `key` removed without taking them in. */
  restore(dropped: readonly StoredUpdate[], key: string): void {
    const updates = dropped.filter(({ key }) => !this.#restored.has(key));
    for (const { key } of updates) this.#restored.add(key);
    const patch = updates.map(({ key, value }): Operation => ["set", [UPDATES, key], value]);
    if (patch.length > 0) this.write(patch, key).catch(() => {});
  }

  remove({ key }: StoredUpdate): void {
    this.write([["delete", [UPDATES, key]]], key).catch(() => {});
  }

  /** Calls `due` when the `Y.Doc` should be compared with the stored text. */
  planAudit(due: () => void): void {
    this.#audit ??= this.#core.clock.after(AUDIT_DELAY, () => {
      this.#audit = "due";
      due();
    });
  }

  /** Whether an audit has become due since the last call. */
  takeAudit(): boolean {
    if (this.#audit !== "due") return false;
    this.#audit = undefined;
    return true;
  }

  cancelAudit(): void {
    if (this.#audit !== "due") this.#audit?.cancel();
    this.#audit = undefined;
  }
}
