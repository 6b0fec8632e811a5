// What the spaces hold according to the model, and the writes that change it.
import type { Collection, DID } from "../../../mod.ts";
import type { Row, Value } from "../model.ts";
import type { Cases } from "./cases.ts";

export interface Write {
  readonly space: DID;
  /** That of an `add` is known only once it is acknowledged. */
  id: string;
  /** Whether its writer knows what the item was before. */
  readonly isInformed: boolean;
  /** Whether it does nothing to an item that is absent. */
  readonly needsItem: boolean;
  readonly outcome: Promise<"applied" | "rejected">;
  change(former: Value): Value | undefined;
}

/** The items of all spaces at one moment. */
export class Books {
  readonly #defaults: Value;
  readonly #entries: Map<string, { stored: Value; shown: Row }>;

  /** An item that lacks a field shows its value in `defaults`. */
  constructor(defaults: Value, from?: Books) {
    this.#defaults = defaults;
    this.#entries = new Map(from && from.#entries);
  }

  /** An unchanged item has the same row in later books. */
  get rows(): Row[] {
    return Array.from(this.#entries.values(), ({ shown }) => shown);
  }

  has(space: DID, id: string): boolean {
    return this.#entries.has(space + id);
  }

  after(writes: readonly Pick<Write, "space" | "id" | "needsItem" | "change">[]): Books {
    const next = new Books(this.#defaults, this);
    for (const { space, id, needsItem, change } of writes) {
      if (needsItem && !next.has(space, id)) continue;
      const stored = change(next.#entries.get(space + id)?.stored ?? {});
      const shown: Row = [id, { ...this.#defaults, ...stored }, space];
      if (stored) next.#entries.set(space + id, { stored, shown });
      else next.#entries.delete(space + id);
    }
    return next;
  }
}

export type WriteKind = "add" | "set" | "delete" | "field" | "unset";

/** Starts a random write of one kind. */
export function startWrite(
  cases: Cases,
  issues: Collection,
  { kind, ...place }: Pick<Write, "space" | "id" | "isInformed"> & { kind: WriteKind },
): Write {
  const [item, [field, value], cell] = [cases.item(), cases.field(), issues.cell(place.id)];
  const kinds: Record<WriteKind, () => [Promise<unknown>, Write["change"]]> = {
    add: () => [issues.add(item).then((id) => write.id = id), () => item],
    set: () => [cell.set(item), () => item],
    delete: () => [cell.delete(), () => undefined],
    field: () => [cell.key(field).set(value), (former) => ({ ...former, [field]: value })],
    unset: () => [cell.key(field).delete(), ({ [field]: _, ...rest }) => rest],
  };
  const [done, change] = kinds[kind]();
  const write: Write = {
    ...place,
    needsItem: kind === "field" || kind === "unset",
    change,
    outcome: done.then(() => "applied", (error) => error.outcome ?? Promise.reject(error)),
  };
  return write;
}
