import type { Stop } from "../../protocol/async/listeners.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { StorageManager } from "../../storage/replica/storage_manager.ts";
import type { Action } from "./graph.ts";
import type { Scheduler } from "./scheduler.ts";

/**
 * Runs an action again when the server's verdict on a space changes. A refusal or a readmission
 * need not change any document that the action read, so the graph alone would miss it.
 */
export class SpaceAccessWatch {
  /** For each space, the actions that asked, and how to stop listening for their release. */
  readonly #waiting = new Map<DID, Map<Action, Stop>>();
  #unsubscribe: Stop | undefined;

  constructor(storage: Pick<StorageManager, "subscribeSpaceAccessChange">, scheduler: Scheduler) {
    this.#unsubscribe = storage.subscribeSpaceAccessChange((space) => {
      for (const action of this.#take(space)) scheduler.invalidateAction(action);
    });
  }

  /** How many registrations there are. */
  get size(): number {
    return [...this.#waiting.values()].reduce((sum, actions) => sum + actions.size, 0);
  }

  /**
   * Reruns `action` at the next change of access to `space`, unless nothing demands the action by
   * then.
   */
  register(space: DID, action: Action): void {
    if (!this.#unsubscribe) return;
    const actions = this.#waiting.get(space) ?? new Map<Action, Stop>();
    if (actions.has(action)) return;
    this.#waiting.set(space, actions);
    actions.set(
      action,
      action.onRelease(() => {
        actions.delete(action);
        if (actions.size === 0) this.#waiting.delete(space);
      }),
    );
  }

  dispose(): void {
    this.#unsubscribe?.();
    this.#unsubscribe = undefined;
    for (const space of this.#waiting.keys()) this.#take(space);
  }

  #take(space: DID): Iterable<Action> {
    const actions = this.#waiting.get(space);
    this.#waiting.delete(space);
    for (const stop of actions?.values() ?? []) stop();
    return actions?.keys() ?? [];
  }
}
