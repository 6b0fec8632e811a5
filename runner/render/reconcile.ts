// Replacing one mounted child by another.
import { DocumentCell } from "../cells/cell.ts";
import type { Context, Part } from "./render_tree.ts";

/**
 * Makes `part` show `child`, or replaces the part if it can't. Returns the part that shows `child`.
 */
export function reconcile(part: Part, child: unknown, context: Context): Part {
  if (part.update(child)) return part;
  const replacement = context.mount(child, context, part.first);
  unmount(part, context);
  return replacement;
}

export function unmount(part: Part, { tree }: Context): void {
  for (const node of part.nodes()) tree.emit(["remove", node]);
  part.dispose();
}

/**
 * Whether a prop is unchanged. `key` makes a new cell each time, so cells are compared by address.
 */
export function isSameProp(a: unknown, b: unknown): boolean {
  if (!(a instanceof DocumentCell && b instanceof DocumentCell)) return Object.is(a, b);
  const [x, y] = [a.address, b.address];
  return x.space === y.space && x.name === y.name && x.via === y.via &&
    x.path.length === y.path.length &&
    x.path.every((key, i) => key === y.path[i]);
}
