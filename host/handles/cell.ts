import type { WaitOptions } from "../../protocol/async/abortable.ts";
import type { WriteInput } from "../../protocol/errors/write_input.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { checkFunction } from "../../protocol/input/options.ts";
import { Draft } from "../../protocol/json/draft.ts";
import { leavesOut } from "../../protocol/json/json.ts";
import { type BlindWrite, operationAt, overwrites, type Patch } from "../../protocol/json/patch.ts";
import type { ItemOf, KeyOf, MemberOf } from "../../protocol/json/path_types.ts";
import { checkedWrite } from "../../protocol/query/item_writes.ts";
import { currentView } from "../../protocol/schema/current_view.ts";
import { versioningOf } from "../../protocol/schema/schema_version.ts";
import { hasIndex } from "../../protocol/transaction/index_tracker.ts";
import type { Core } from "../core/core.ts";
import type { Live } from "../live/live.ts";
import type { DocumentEntry } from "../mirror/entries.ts";
import { addressAt, type CellAddress } from "../writes/cell_address.ts";
import { deferWrite } from "../writes/defer_write.ts";
import { transact } from "../writes/pending_transaction.ts";
import type { TransactionRun } from "../writes/transaction_run.ts";
import { stateAt } from "./cell_reading.ts";
import type { CellState } from "./cell_state.ts";
import { DocumentHandle } from "./document_handle.ts";
import type { GetOptions } from "./handle.ts";

/**
 * A document, or a part of one. A write shows in `state` at once, takes effect in call order, and
 * resolves when it is durable. One through an array's index follows the item that was there.
 */
export interface Cell<T = unknown> extends Live<CellState<T>> {
  /** The space that it lives in. */
  readonly space: DID;
  /** Its document's id. */
  readonly id: string;
  /** The value, or `undefined` if it is absent. Waits if it is not known; rejects if denied. */
  get(options?: GetOptions): Promise<T | undefined>;
  /** Replaces the value. Missing objects above it are created. `undefined` removes an object's field. */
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

export class CellHandle<T> extends DocumentHandle<T> implements Cell<T> {
  readonly #address: CellAddress;

  constructor(core: Core, address: CellAddress) {
    super(core);
    this.#address = address;
  }

  get space(): DID {
    return this.#address.space;
  }

  get id(): string {
    return this.#address.id;
  }

  get(options?: GetOptions): Promise<T | undefined> {
    return this.read(options);
  }

  set(value: T, options?: WaitOptions): Promise<void> {
    return this.#write(leavesOut(value, this.#address.path) ? "delete" : "set", value, options);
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
    return this.core.writes.start(this.#input("update", change), options, (ending) => {
      checkFunction(change, "update");
      const body = (run: TransactionRun) => run.update(this.#address, change);
      const unrun = () => ({ input: this.#input("update", undefined) });
      transact(this.core, this.space, { body, ending, unrun, signal: options?.signal });
    });
  }

  key<K extends KeyOf<T>>(...keys: [K]): Cell<MemberOf<T, K>> {
    return new CellHandle(this.core, addressAt(this.#address, keys));
  }

  protected get document(): CellAddress {
    return this.#address;
  }

  protected stateOf(entry: DocumentEntry): CellState<T> {
    return stateAt(entry, this.#address) as CellState<T>;
  }

  #input(kind: BlindWrite | "update", value: unknown): WriteInput {
    const { space, id, scope, path } = this.#address;
    return { kind, space, id, scope, path, value };
  }

  #write(kind: BlindWrite, value: unknown, options: WaitOptions | undefined): Promise<void> {
    const { core, core: { mirror } } = this;
    const address = this.#address;
    const { space, name, path, schema } = address;
    return core.writes.start(this.#input(kind, value), options, (ending) => {
      let patch: Patch = [operationAt(path, kind, value)];
      const whole = overwrites(patch);
      const copy = schema && !whole ? mirror.peek(space, name) : undefined;
      // The check and the defaults need the rest of the document.
      const mustLoad = schema && !whole && !copy?.known;
      const versioning = versioningOf(schema);
      const mayMigrate = copy && versioning?.needsPrecondition(copy.view, copy.confirmedView);
      if (mustLoad || mayMigrate || (hasIndex(path) && mirror.knows(space, name))) {
        const [operation] = patch;
        const [, , operand] = operation;
        // The caller may change their value before a later run.
        const own = kind === "push" ? (operand as unknown[])[0] : operand;
        const body = (run: TransactionRun) => run.write(address, kind, own);
        return transact(core, space, {
          body,
          ending,
          unrun: () => ({
            input: this.#input(kind, own),
            deferred: schema && deferWrite(address, operation),
          }),
          signal: mustLoad ? options?.signal : undefined,
        });
      }
      if (schema) {
        const document = copy ? currentView(schema, copy.view) : new Draft(undefined);
        patch = checkedWrite(schema, document, address, patch);
        patch = versioning?.storedPatch(patch, copy?.view) ?? patch;
      }
      // We know all of this document now, and `state` should not fall back to loading.
      if (whole && !mirror.refusalOf(space)) mirror.document(space, name);
      core.pending.commit(space, { writes: [[name, patch]] }, ending);
    });
  }
}
