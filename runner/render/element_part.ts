import { EDIT, type ViewEvent } from "../../protocol/render_messages.ts";
import { DocumentCell } from "../cell.ts";
import { Readable } from "../readable.ts";
import { BUILT_IN } from "./builtins.ts";
import { isSameProp, mount, reconcile } from "./parts.ts";
import { FAILED, Subscription } from "./subscription.ts";
import type { Context, Part } from "./view.ts";
import { VNode } from "./vnode.ts";

const LISTENER = /^on[A-Z]/;

/** An element, with its attributes, listeners and children. */
export class ElementPart implements Part {
  readonly first: number;
  readonly #context: Context;
  #vnode: VNode;
  #children: Part | undefined;
  #subscriptions: Map<string, Subscription> | undefined;
  /** The last of the user's edits that has been taken. */
  #edits = 0;

  constructor(vnode: VNode, context: Context, before: number) {
    const { view, parent } = context;
    this.first = view.newNode();
    this.#context = { ...context, parent: this.first };
    this.#vnode = vnode;
    view.emit(["element", this.first, parent, before, vnode.type as string]);
    this.#apply({});
  }

  update(child: unknown): boolean {
    const old = this.#vnode;
    if (!(child instanceof VNode) || child.type !== old.type || child.key !== old.key) return false;
    this.#vnode = child;
    if (child !== old) this.#apply(old.props);
    return true;
  }

  nodes(): number[] {
    return [this.first];
  }

  dispose(): void {
    for (const name in this.#vnode.props) {
      const type = eventTypeOf(name);
      if (type) this.#context.view.listeners.delete(`${this.first} ${type}`);
    }
    for (const subscription of this.#subscriptions?.values() ?? []) subscription.stop();
    this.#children?.dispose();
  }

  #apply(old: VNode["props"]): void {
    const { type, props } = this.#vnode;
    const builtIn = BUILT_IN.get(type as string);
    for (const name in { ...old, ...props }) {
      if (name === "children" || name === "bind" || (builtIn && name === "of")) continue;
      if (!isSameProp(old[name], props[name])) this.#setProp(name, props[name]);
    }
    const children = builtIn ? new VNode(builtIn, { of: props.of }) : props.children;
    if (this.#children) this.#children = reconcile(this.#children, children, this.#context);
    else if (children !== undefined) this.#children = mount(children, this.#context, 0);
    // Last, since a value depends on the input's type, and on a select's options.
    if (!isSameProp(old.bind, props.bind)) this.#bind(props.bind);
  }

  #setProp(name: string, value: unknown): void {
    const type = eventTypeOf(name);
    if (type) {
      return this.#listen(type, typeof value === "function" ? value as () => unknown : undefined);
    }
    this.#follow(name, value, (shown) => {
      this.#context.view.emit(["attribute", this.first, name, attributeValue(name, shown)]);
    });
  }

  #bind(cell: unknown): void {
    const edit = ({ value, fields }: ViewEvent) => {
      this.#edits = Math.max(this.#edits, Number(fields.edit));
      (cell as DocumentCell).set(value);
    };
    this.#listen(EDIT, cell instanceof DocumentCell ? edit : undefined);
    this.#follow("bind", cell, (shown) => {
      const value = ["string", "number", "boolean"].includes(typeof shown) ? shown as string : null;
      this.#context.view.emit(["value", this.first, value, this.#edits]);
    });
  }

  #listen(type: string, run: ((event: ViewEvent) => unknown) | undefined): void {
    const { view, origin } = this.#context;
    const key = `${this.first} ${type}`;
    if (view.listeners.has(key) !== !!run) view.emit(["listen", this.first, type, !!run]);
    if (run) view.listeners.set(key, { space: origin.space!, run });
    else view.listeners.delete(key);
  }

  /** Shows a prop's value, and if it is a cell or a computed, each later one. */
  #follow(name: string, value: unknown, show: (value: unknown) => void): void {
    const earlier = this.#subscriptions?.get(name);
    this.#subscriptions?.delete(name);
    if (value instanceof Readable) {
      const context = { ...this.#context, depth: this.#context.depth + 1 };
      const subscription = new Subscription(
        context,
        (shown) => show(shown === FAILED ? undefined : shown),
      );
      (this.#subscriptions ??= new Map()).set(name, subscription);
      subscription.follow(() => value.get());
    } else show(value);
    earlier?.stop();
  }
}

function eventTypeOf(prop: string): string | undefined {
  return prop === "bind" ? EDIT : LISTENER.test(prop) ? prop.slice(2).toLowerCase() : undefined;
}

function attributeValue(name: string, value: unknown): string | null {
  if (typeof value === "string" || typeof value === "number") return String(value);
  if (typeof value !== "boolean") return null;
  // Elsewhere a boolean attribute is there or is not.
  return /^(aria|data)-/.test(name) ? String(value) : value ? "" : null;
}
