import { EDIT, type FieldValue, type ViewEvent } from "../../protocol/pieces/render_messages.ts";
import { Binding } from "./binding.ts";
import { type Field, isField, showValue, valueOf } from "./fields.ts";
import { native } from "./native.ts";
import { withoutScope } from "./radio_names.ts";

export type Dispatch = (listener: number, event: ViewEvent) => Promise<unknown>;

/** Sends the events and edits of one mount's elements to the listeners that were on screen. */
export class Listeners {
  readonly #dispatch: Dispatch;
  readonly #numbers = new WeakMap<EventTarget, Map<string, number>>();
  readonly #bindings = new WeakMap<Node, Binding>();

  constructor(dispatch: Dispatch) {
    this.#dispatch = dispatch;
  }

  /** Events of `type` go to `listener` from now on, or if that is 0, nowhere. */
  listen(node: Node, type: string, listener: number): void {
    if (type === EDIT) return this.#bind(node as Field, listener);
    this.#numbers.set(node, (this.#numbers.get(node) ?? new Map()).set(type, listener));
    native(node, listener ? "addEventListener" : "removeEventListener")(type, this.#heard);
  }

  receive(node: Node, value: FieldValue | null, edits: number): void {
    const binding = this.#bindings.get(node);
    if (binding) binding.receive(value, edits);
    else if (isField(node)) showValue(node, value);
  }

  /** Puts back a bound field's value, after something other than an edit may have changed it. */
  restore(field: Node): void {
    this.#bindings.get(field)?.show();
  }

  #bind(field: Field, listener: number): void {
    this.#bindings.get(field)?.dispose();
    this.#bindings.delete(field);
    if (!listener || !isField(field)) return;
    const send = (value: FieldValue, edit: number) =>
      this.#dispatch(listener, { type: EDIT, value, fields: { edit: String(edit) }, lists: {} });
    this.#bindings.set(field, new Binding(field, send));
  }

  readonly #heard = (event: Event): void => {
    const { type, target, currentTarget } = event;
    // A failure is reported by `writefailed`.
    this.#dispatch(this.#numbers.get(currentTarget!)!.get(type)!, {
      type,
      value: isField(target) ? valueOf(target) : undefined,
      key: (event as KeyboardEvent).key,
      ...type === "submit" ? this.#submit(event as SubmitEvent) : { fields: {}, lists: {} },
    });
  };

  #submit(event: SubmitEvent): Pick<ViewEvent, "fields" | "lists"> {
    const form = event.target as HTMLFormElement;
    event.preventDefault();
    const lists = new Map<string, string[]>();
    for (const [scoped, value] of new FormData(form, event.submitter)) {
      if (typeof value !== "string") continue;
      const name = withoutScope(scoped);
      if (!lists.get(name)?.push(value)) lists.set(name, [value]);
    }
    if (native(form, "hasAttribute")("data-reset")) {
      native(form, "reset")();
      for (const field of native(form, "elements")) this.restore(field);
    }
    return {
      fields: Object.fromEntries([...lists].map(([name, values]) => [name, values.at(-1)!])),
      lists: Object.fromEntries(lists),
    };
  }
}
