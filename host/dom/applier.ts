import type { DID } from "../../protocol/did.ts";
import { EDIT, type RenderOperation, type ViewEvent } from "../../protocol/render_messages.ts";
import { Binding, valueOf } from "./binding.ts";
import type { Placeholder } from "./placeholder.ts";
import { isSafeAttribute, isSafeTag } from "./safety.ts";

const SVG = "http://www.w3.org/2000/svg";

export interface ApplierHost {
  dispatch(node: number, event: ViewEvent): Promise<unknown>;
  newPlaceholder(): Placeholder;
}

/** Carries out the renderer's operations inside one container. */
export class Applier {
  readonly #container: Element;
  readonly #host: ApplierHost;
  readonly #nodes = new Map<number, ChildNode>();
  readonly #numbers = new WeakMap<Node, number>();
  readonly #placeholders = new Map<number, Placeholder>();
  readonly #bindings = new WeakMap<Node, Binding>();

  constructor(container: Element, host: ApplierHost) {
    this.#container = container;
    this.#host = host;
  }

  apply(operations: readonly RenderOperation[]): void {
    for (const operation of operations) this.#perform(operation);
  }

  clear(): void {
    for (const placeholder of this.#placeholders.values()) placeholder.dispose();
    this.#placeholders.clear();
    this.#nodes.clear();
    this.#container.replaceChildren();
  }

  #perform(operation: RenderOperation): void {
    if (operation[0] === "error") return console.error(`Postern could not render: ${operation[1]}`);
    const number = operation[1];
    const node = this.#nodes.get(number)!;
    switch (operation[0]) {
      case "element":
        return this.#add(operation, this.#createElement(operation[4], this.#parent(operation[2])));
      case "text":
        return this.#add(operation, this.#container.ownerDocument.createTextNode(operation[4]));
      case "placeholder": {
        const placeholder = this.#host.newPlaceholder();
        this.#placeholders.set(number, placeholder);
        placeholder.show(operation[4]);
        return this.#add(operation, placeholder.element);
      }
      case "move":
        return this.#add(operation, node);
      case "remove":
        node.remove();
        return this.#forget(node);
      case "change":
        if (this.#placeholders.has(number)) {
          this.#placeholders.get(number)!.show(operation[2] as DID);
        } else node.nodeValue = operation[2];
        return;
      case "attribute":
        return setAttribute(node as Element, operation[2], operation[3]);
      case "listen":
        if (operation[2] === EDIT) return;
        return node[operation[3] ? "addEventListener" : "removeEventListener"](
          operation[2],
          this.#heard,
        );
      case "value":
        return this.#bindingOf(node, number).receive(operation[2], operation[3]);
    }
  }

  #parent(number: number): Element {
    return number === 0 ? this.#container : this.#nodes.get(number) as Element;
  }

  #createElement(tag: string, parent: Element): Element {
    const document = this.#container.ownerDocument;
    if (!isSafeTag(tag)) {
      console.error(`Postern does not render the tag ${JSON.stringify(tag)}`);
      return document.createElement("template");
    }
    const inSvg = tag === "svg" ||
      (parent.namespaceURI === SVG && parent.localName !== "foreignObject");
    return inSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
  }

  #add(
    [, number, parent, before]: readonly [string, number, number, number, ...unknown[]],
    node: ChildNode,
  ): void {
    this.#nodes.set(number, node);
    this.#numbers.set(node, number);
    this.#parent(parent).insertBefore(node, this.#nodes.get(before) ?? null);
  }

  #forget(node: Node): void {
    const number = this.#numbers.get(node);
    if (number === undefined) return;
    this.#nodes.delete(number);
    this.#placeholders.get(number)?.dispose();
    this.#placeholders.delete(number);
    for (let child = node.firstChild; child; child = child.nextSibling) this.#forget(child);
  }

  #bindingOf(node: Node, number: number): Binding {
    const binding = this.#bindings.get(node) ??
      new Binding(
        node as HTMLInputElement,
        (value, edit) =>
          this.#host.dispatch(number, { type: EDIT, value, fields: { edit: String(edit) } }),
      );
    this.#bindings.set(node, binding);
    return binding;
  }

  readonly #heard = (event: Event): void => {
    const { type, target, currentTarget } = event;
    const fields: Record<string, string> = {};
    if (type === "submit") {
      const form = target as HTMLFormElement;
      event.preventDefault();
      for (const [name, value] of new FormData(form, (event as SubmitEvent).submitter)) {
        if (typeof value === "string") fields[name] = value;
      }
      // Through the prototype, since a field called "reset" would hide the method.
      if (form.matches("[data-reset]")) HTMLFormElement.prototype.reset.call(form);
    }
    const value = (target as Element).matches?.("input, textarea, select")
      ? valueOf(target as HTMLInputElement)
      : undefined;
    // A failure is reported by `writefailed`.
    this.#host.dispatch(this.#numbers.get(currentTarget as Node)!, {
      type,
      value,
      key: (event as KeyboardEvent).key,
      fields,
    });
  };
}

function setAttribute(element: Element, name: string, value: string | null): void {
  if (value !== null && isSafeAttribute(element, name, value)) {
    return element.setAttribute(name, value);
  }
  element.removeAttribute(name);
  if (value !== null) {
    console.error(`Postern does not set the attribute ${JSON.stringify(name)} to that`);
  }
}
