type Field = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;
type Value = string | number | boolean | null;

/** What a field holds: a boolean for a checkbox, a number for a number, and otherwise its text. */
export function valueOf(field: Field): Exclude<Value, null> | undefined {
  if (field.type === "checkbox") return (field as HTMLInputElement).checked;
  if (field.type !== "number" && field.type !== "range") return field.value;
  const number = (field as HTMLInputElement).valueAsNumber;
  return Number.isNaN(number) ? undefined : number;
}

/** Keeps a field and a cell alike, without disturbing the person who is typing in it. */
export class Binding {
  readonly #field: Field;
  readonly #send: (value: Exclude<Value, null>, edit: number) => Promise<unknown>;
  #edits = 0;
  #composing = false;
  #latest: Value = null;

  constructor(field: Field, send: (value: Exclude<Value, null>, edit: number) => Promise<unknown>) {
    this.#field = field;
    this.#send = send;
    field.addEventListener("input", () => this.#composing || this.#edited());
    field.addEventListener("compositionstart", () => this.#composing = true);
    field.addEventListener("compositionend", () => {
      this.#composing = false;
      this.#edited();
    });
  }

  /** The cell's value, after the worker has taken `edits` of ours. */
  receive(value: Value, edits: number): void {
    this.#latest = value;
    // An echo of an earlier keystroke would undo the later ones. A value that is gone goes at once.
    if (value === null || (edits >= this.#edits && !this.#composing)) this.#show();
  }

  #edited(): void {
    const value = valueOf(this.#field);
    if (value === undefined) return;
    const edit = ++this.#edits;
    this.#send(value, edit).catch(() => edit === this.#edits && this.#show());
  }

  #show(): void {
    const field = this.#field as HTMLInputElement;
    const value = this.#latest;
    if (field.type === "checkbox") field.checked = value === true;
    else if (field.type === "radio") field.checked = value === field.value;
    else if (valueOf(field) !== value) replaceText(field, String(value ?? ""));
  }
}

/** Keeps the selection on the same characters. */
function replaceText(field: HTMLInputElement, text: string): void {
  const { value: old, selectionStart, selectionEnd, selectionDirection } = field;
  field.value = text;
  if (typeof selectionStart !== "number" || !field.matches(":focus")) return;
  let same = 0;
  while (same < old.length && old[same] === text[same]) same++;
  const moved = (at: number) => at <= same ? at : Math.max(same, at + text.length - old.length);
  field.setSelectionRange(moved(selectionStart), moved(selectionEnd!), selectionDirection!);
}
