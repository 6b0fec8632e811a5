import { updatePatch } from "../../protocol/json/diff.ts";
import type { Json } from "../../protocol/json/json.ts";
import { isLink, type Link } from "../../protocol/document/link.ts";
import {
  type BlindWrite,
  operationAt,
  overwrites,
  type Patch,
  pathTo,
} from "../../protocol/json/patch.ts";
import { withLinks } from "./export_value.ts";
import { handlerFrame } from "./frame.ts";
import { checkLinkedWrite } from "./linked_write.ts";
import { Readable } from "./readable.ts";
import type { Address } from "./address.ts";
import { readResolved, resolve, type Resolved } from "./resolve.ts";
import type { CellRuntime } from "./cell_runtime.ts";
import { checkStoredLinks, linkOfCell } from "./stored_links.ts";
import { noteOrigin } from "./value_origins.ts";

/** A document, or a part of one. It reads as `undefined` while absent, loading or denied. */
export class DocumentCell<T = unknown> extends Readable<T> {
  readonly address: Address;

  constructor(runtime: CellRuntime, address: Address) {
    super(runtime);
    this.address = address;
  }

  get link(): Link<T> {
    const { space, id, scope, path } = this.address;
    return linkOfCell({
      space,
      id,
      ...scope !== "space" && { scope },
      ...path.length > 0 && { path },
    });
  }

  key(...keys: [string | number]): DocumentCell {
    return new DocumentCell(this.runtime, {
      ...this.address,
      path: pathTo(this.address.path, keys),
    });
  }

  set(value: unknown): void {
    this.#write("set", value);
  }

  delete(): void {
    this.#write("delete", undefined);
  }

  push(item: unknown): void {
    this.#write("push", item);
  }

  increment(amount = 1): void {
    this.#write("increment", amount);
  }

  update(change: (value: T) => unknown): void {
    handlerFrame("update()");
    const resolved = resolve(this.runtime, this.address, "update");
    const given = resolved.view && change(this.#valueAt(resolved));
    const edited = withLinks(given);
    const { path } = resolved.address;
    const stored = resolved.view?.at(path);
    this.#commit(resolved, given, () => updatePatch(stored, edited, path));
  }

  protected read(): T {
    return this.#valueAt(resolve(this.runtime, this.address, "read"));
  }

  #valueAt(resolved: Resolved): T {
    const value = readResolved(this.runtime, resolved);
    noteOrigin(value, resolved.address.space);
    return value as T;
  }

  #write(kind: BlindWrite, given: unknown): void {
    handlerFrame(`${kind}()`);
    const value = withLinks(given);
    // A link is replaced or removed as a whole. Any other write goes through it.
    const toSlot = kind === "delete" || (kind === "set" && isLink(value as Json));
    const resolved = resolve(this.runtime, this.address, kind, toSlot);
    this.#commit(resolved, given, () => [operationAt(resolved.address.path, kind, value)]);
  }

  #commit({ address, view, unwritten }: Resolved, given: unknown, makePatch: () => Patch): void {
    const { run, origin } = handlerFrame("A write");
    const { space, name, schema } = address;
    if (!view) return run.cannotWrite(space);
    if (address.via) checkLinkedWrite(origin, address);
    checkStoredLinks(this.runtime, address, given, () => view.peek([]));
    let patch = schema ? schema.checkedWrite(view, address, makePatch()) : makePatch();
    if (unwritten && patch.length > 0 && !overwrites(patch)) {
      patch = [["default", [], {}], ...patch];
    }
    run.write(space, name, patch, schema?.versioning);
  }
}
