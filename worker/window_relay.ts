import type { Operation, Patch } from "../protocol/json/patch.ts";
import type { QueryWindow } from "../protocol/query/types.ts";
import { flagChanges } from "../protocol/query/window_flags.ts";

/**
 * Sends the windows of one space's queries to the host, each as a patch on the last. A list that
 * `more()` makes longer is a new query, and so only its new items cross, and the others keep their
 * identity on the host.
 */
export class WindowRelay {
  readonly #send: (patch: Patch) => void;
  #last: { readonly watch: number; readonly window: QueryWindow } | undefined;

  constructor(send: (patch: Patch) => void) {
    this.#send = send;
  }

  send(watch: number, window: QueryWindow): void {
    const before = this.#last?.window;
    this.#last = { watch, window };
    if (window === before) return;
    this.#send((before && patchIfSimilar(before, window)) ?? [["set", [], window]]);
  }

  /** Has both sides let go of the last window. With a `watch`, only if it was that one's. */
  forget(watch?: number): void {
    if (!this.#last || (watch !== undefined && watch !== this.#last.watch)) return;
    this.#last = undefined;
    this.#send([["delete", []]]);
  }
}

/** A patch from `before` to `after`, unless they share no entry. */
function patchIfSimilar(before: QueryWindow, after: QueryWindow): Patch | undefined {
  const [old, { items, more }] = [before.items, after];
  const ids = Object.keys(items);
  const changed = ids.filter((id) => items[id] !== old[id]);
  if (changed.length === ids.length || before.incomplete !== after.incomplete) return undefined;
  const gone = Object.keys(old).filter((id) => !Object.hasOwn(items, id));
  return [
    ["set", ["more"], more],
    ...flagChanges(before, after),
    ...gone.map((id): Operation => ["delete", ["items", id]]),
    ...changed.map((id): Operation => ["set", ["items", id], items[id]]),
  ];
}
