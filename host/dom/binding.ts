import { ValidationError } from "../../protocol/errors/errors.ts";
import type { FieldValue } from "../../protocol/pieces/render_messages.ts";
import { type Field, isChoice, showValue, valueOf } from "./fields.ts";

type Send = (value: FieldValue, edit: number) => Promise<unknown>;

/** Keeps a field and a cell in sync, without disturbing the person who is typing in the field. */
export class Binding {
  readonly #field: Field;
  readonly #send: Send;
  readonly #end = new AbortController();
  #edits = 0;
  /** The number of the last edit that the cell refused. */
  #refused = 0;
  /** The field holds text that its cell can't, such as half an email address. */
  #isDraft = false;
  #composing = false;
  #latest: FieldValue | null = null;

  constructor(field: Field, send: Send) {
    this.#field = field;
    this.#send = send;
    // Capturing, so that an `onInput` on the same field finds the cell up to date.
    const on = (type: string, listener: () => unknown) =>
      field.addEventListener(type, listener, { capture: true, signal: this.#end.signal });
    on("input", () => this.#composing || this.#edited());
    on("blur", () => this.#isDraft && this.show());
    on("compositionstart", () => this.#composing = true);
    on("compositionend", () => {
      this.#composing = false;
      this.#edited();
    });
  }

  /**
   * Takes the cell's value, as it was after the worker had applied this binding's first `edits`
   * edits.
   */
  receive(value: FieldValue | null, edits: number): void {
    this.#latest = value;
    // A value from an earlier keystroke would undo the later keystrokes. A missing value is shown
    // at once.
    const isBehind = Math.max(edits, this.#refused) < this.#edits;
    if (value === null || !(isBehind || this.#composing || this.#isDraft)) this.show();
  }

  /** Puts the cell's value in the field. */
  show(): void {
    this.#isDraft = false;
    if (!this.#end.signal.aborted) showValue(this.#field, this.#latest);
  }

  dispose(): void {
    this.#end.abort();
  }

  #edited(): void {
    const field = this.#field;
    const value = valueOf(field);
    this.#isDraft = value === undefined;
    if (value === undefined) return;
    const edit = ++this.#edits;
    const isNumber = typeof this.#latest === "number" && isChoice(field) && value !== "";
    this.#send(isNumber ? Number(value) : value, edit).catch((error) => {
      if (edit !== this.#edits) return;
      this.#refused = edit;
      this.#isDraft = error instanceof ValidationError && !isChoice(field) &&
        field.matches(":focus");
      if (!this.#isDraft) this.show();
    });
  }
}
