// Reading and setting what inputs, text areas and selects hold.
import type { FieldValue } from "../../protocol/pieces/render_messages.ts";

export type Field = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

export function isField(node: unknown): node is Field {
  return node instanceof HTMLInputElement || node instanceof HTMLTextAreaElement ||
    node instanceof HTMLSelectElement;
}

/** Whether a field's value is picked among options, not typed. */
export function isChoice({ type }: Field): boolean {
  return /^(checkbox|radio|select-.*)$/.test(type);
}

/** A boolean for a checkbox, a number for a number, a list for a multiple select, or else text. */
export function valueOf(field: Field): FieldValue | undefined {
  if (field.type === "checkbox") return (field as HTMLInputElement).checked;
  if (field.type === "select-multiple") {
    return Array.from((field as HTMLSelectElement).selectedOptions, ({ value }) => value);
  }
  if (field.type !== "number" && field.type !== "range") return field.value;
  const number = (field as HTMLInputElement).valueAsNumber;
  return Number.isNaN(number) ? undefined : number;
}

export function showValue(field: Field, value: FieldValue | null): void {
  const input = field as HTMLInputElement;
  if (field.type === "checkbox") input.checked = value === true;
  else if (field.type === "radio") input.checked = value !== null && String(value) === field.value;
  else if (field.type === "select-multiple") {
    const chosen = new Set([value].flat());
    for (const option of (field as HTMLSelectElement).options) {
      option.selected = chosen.has(option.value);
    }
  } else if (valueOf(field) !== value) replaceText(input, String(value ?? ""));
}

/**
 * Applies a `value` or `checked` attribute to a field. Once edited, a field no longer follows them
 * by itself.
 */
export function followAttribute(field: Field, name: string, value: string | null): void {
  if (name === "checked") (field as HTMLInputElement).checked = value !== null;
  else if (name === "value" && !/^(checkbox|radio|file)$/.test(field.type)) showValue(field, value);
}

/** Replaces a field's text, and keeps the selection on the same characters. */
function replaceText(field: HTMLInputElement, text: string): void {
  const { value: old, selectionStart, selectionEnd, selectionDirection } = field;
  field.value = text;
  if (typeof selectionStart !== "number" || !field.matches(":focus")) return;
  let same = 0;
  while (same < old.length && old[same] === text[same]) same++;
  const moved = (at: number) => at <= same ? at : Math.max(same, at + text.length - old.length);
  field.setSelectionRange(moved(selectionStart), moved(selectionEnd!), selectionDirection!);
}
