import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import type { Stop } from "../../protocol/async/listeners.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { Draft } from "../../protocol/json/draft.ts";
import { checkFunction, checkOptions } from "../../protocol/input/options.ts";
import { type BlindWrite, operationAt, overwrites, type Patch } from "../../protocol/json/patch.ts";
import type { ItemOf, KeyOf, MemberOf } from "../../protocol/json/path_types.ts";
import { checkedPatch } from "../../protocol/schema/paths.ts";
import type { WriteInput } from "../../protocol/errors/write_input.ts";
import { type CellState, stateAt } from "./cell_state.ts";
import type { Core } from "../core/core.ts";
import { firstState, type Live } from "../live/live.ts";
import { type Place, placeAt } from "../writes/cell_address.ts";

/** How to read a cell. */
export interface GetOptions extends WaitOptions {
  /** Asks the server, so that the value has every write acknowledged before this call. */
  readonly fresh?: boolean;
}

/**
 * A document, or a place in one. `set`, `delete`, `push` and `increment` show in `state` at once,
 * apply in call order, never conflict, and resolve when the write is durable.
 */
export interface Cell<T = unknown> extends Live<CellState<T>> {
  /** The space that it lives in. */
  readonly space: DID;
  /** Its document's id. */
  readonly id: string;
  /** The value, or `undefined` if it is absent. Waits if it is not known; rejects if denied. */
  get(options?: GetOptions): Promise<T | undefined>;
  /** Replaces the value. Missing objects above it are created. */
  set(value: T, options?: WaitOptions): Promise<void>;
  /** Removes the document, the key or the array's item. */
  delete(options?: WaitOptions): Promise<void>;
  /** Appends one item to an array, which is created if absent. */
  push(item: ItemOf<T>, options?: WaitOptions): Promise<void>;
  /** Adds to a number, which starts from 0 if absent. The default amount is 1. */
  increment(amount?: number, options?: WaitOptions): Promise<void>;
  /** Stores what `change` makes of the value, atomically. It must be pure: it may run again. */
  update(change: (value: T | undefined) => T, options?: WaitOptions): Promise<T>;
  /** The cell for a key or an index of this one. */
  key<K extends KeyOf<T>>(key: K): Cell<MemberOf<T, K>>;
}

export const GET_OPTIONS: readonly string[] = ["fresh", "signal"];

export class CellHandle<T> implements Cell<T> {
  readonly #core: Core;
  readonly #place: Place;

  constructor(core: Core, place: Place) {
    this.#core = core;
    this.#place = place;
  }

  get space(): DID {
    return this.#place.space;
  }

  get id(): string {
    return this.#place.id;
  }

  get state(): CellState<T> {
    const place = this.#place;
    return stateAt(this.#core.mirror.document(place.space, place.name), place) as CellState<T>;
  }

  readonly subscribe = (listener: (state: CellState<T>) => void): Stop => {
    const { mirror } = this.#core;
    const entry = mirror.document(this.space, this.#place.name);
    return mirror.follow(this, entry, listener);
  };

  async get(options?: GetOptions): Promise<T | undefined> {
    checkOptions(options, GET_OPTIONS, "get");
    options?.signal?.throwIfAborted();
    const { mirror, link } = this.#core;
    mirror.rewatchFailed(this.space, this.#place.name);
    const isNew = mirror.peek(this.space, this.#place.name)?.watch === undefined;
    const entry = mirror.document(this.space, this.#place.name);
    const { space } = entry;
    // A document that was never asked for makes the worker ask for its space again.
    const wait = options?.fresh ? "synced" : isNew && space.error ? "verdict" : undefined;
    if (wait) {
      const release = mirror.hold(entry);
      await abortable(options, () => link.request((id) => [wait, id, space.id])).finally(release);
    }
    let { state } = this;
    if (state.status === "loading") {
      state = await firstState(this, ({ status }) => status !== "loading", options);
      // A denial that came in the same batch wins: its content must not be handed out.
      if (space.status === "denied") throw space.error;
    }
    if ("error" in state) throw state.error;
    return state.status === "ready" ? state.value : undefined;
  }

  set(value: T, options?: WaitOptions): Promise<void> {
    return this.#write("set", value, options);
  }

  delete(options?: WaitOptions): Promise<void> {
    return this.#write("delete", undefined, options);
  }

  push(item: ItemOf<T>, options?: WaitOptions): Promise<void> {
    return this.#write("push", item, options);
  }

  increment(amount = 1, options?: WaitOptions): Promise<void> {
    return this.#write("increment", amount, options);
  }

  update(change: (value: T | undefined) => T, options?: WaitOptions): Promise<T> {
    const { writes, transactions } = this.#core;
    return writes.start(this.#input("update", change), options, (ending) => {
      checkFunction(change, "update");
      transactions.run(this.space, (run) => run.update(this.#place, change), { ending, options });
    });
  }

  key<K extends KeyOf<T>>(...keys: [K]): Cell<MemberOf<T, K>> {
    return new CellHandle(this.#core, placeAt(this.#place, keys));
  }

  #input(kind: BlindWrite | "update", value: unknown): WriteInput {
    const { space, id, scope, path } = this.#place;
    return { kind, space, id, scope, path, value };
  }

  #write(kind: BlindWrite, value: unknown, options: WaitOptions | undefined): Promise<void> {
    const { mirror, writes, transactions } = this.#core;
    const place = this.#place;
    const { space, name, schema } = place;
    return writes.start(this.#input(kind, value), options, (ending) => {
      let patch: Patch = [operationAt(place.path, kind, value)];
      const whole = overwrites(patch);
      if (schema) {
        const copy = whole ? undefined : mirror.peek(space, name)?.shown;
        // The check and the defaults need the rest of the document.
        if (!whole && !copy?.known) {
          return transactions.run(space, (run) => run.write(place, patch), { ending, options });
        }
        patch = checkedPatch(schema, copy?.view ?? new Draft(undefined), place.path, patch);
      }
      // We know all of this document now, and `state` should not fall back to loading.
      if (whole && !mirror.refusalOf(space)) mirror.document(space, name);
      writes.commitInOrder(space, { writes: [[name, patch]] }, ending);
    });
  }
}
