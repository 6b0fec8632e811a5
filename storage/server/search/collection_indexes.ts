import type { Subject } from "../../../protocol/query/field.ts";
import { HeldIndex } from "./held_index.ts";
import { type Allowance, finish, type MemoryIndex, type Recipe } from "./memory_index.ts";
import { Slots } from "./slots.ts";

/** The indexes that searches have asked of one collection. One that is being built is kept current too. */
export class CollectionIndexes {
  readonly slots: Slots = new Slots();
  readonly held: Map<string, HeldIndex> = new Map();
  /** Call it when the last index has gone. */
  readonly forget: () => void;

  constructor(forget: () => void) {
    this.forget = forget;
  }

  get memory(): number {
    return this.held.values().reduce((sum, one) => sum + one.memory, this.slots.memory);
  }

  get<Index extends MemoryIndex>({ name }: Recipe<Index>): Index {
    return this.held.get(name)!.index as Index;
  }

  /** Adds an empty index, unless it has the one of that name. */
  hold(recipe: Recipe): HeldIndex {
    const held = this.held.get(recipe.name) ?? new HeldIndex(recipe, this);
    this.held.set(recipe.name, held);
    return held;
  }

  /** Takes in a write. An index that the allowance does not cover is not ready until it has read the item. */
  set(item: Subject, allowance: Allowance = { left: Infinity }): void {
    const slot = this.slots.take(item.id);
    for (const held of this.held.values()) {
      held.forget(item.id);
      if (!finish(held.index.set(slot, item), allowance)) held.behind.add(item.id);
    }
  }

  delete(id: string): void {
    const slot = this.slots.release(id);
    for (const held of this.held.values()) {
      if (slot !== undefined) held.index.delete(slot);
      held.forget(id);
    }
  }
}
