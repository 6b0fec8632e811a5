// A generated editing trace: words typed letter by letter, with corrections and moves of the cursor.
import type * as Y from "yjs";
import { seededRandom } from "../../../tests/support/manual_clock.ts";

/** Inserts one character at an index, or with no `character` deletes the one that is there. */
export interface Keystroke {
  readonly at: number;
  readonly character?: string;
}

export interface Trace {
  readonly keystrokes: readonly Keystroke[];
  /** What the keystrokes leave, worked out without Yjs. */
  readonly text: string;
}

/** Common letters stand several times. */
const LETTERS = "eeeeetttaaaooiinnsshhrrddllcumwfgypbvk";

/** About a quarter of the keystrokes delete, and the cursor moves about once in 50. */
export function generateTrace(length: number, seed: number): Trace {
  const random = seededRandom(seed);
  const below = (limit: number) => Math.floor(random() * limit);
  const keystrokes: Keystroke[] = [];
  const text: string[] = [];
  let cursor = 0;
  const type = (character: string) => {
    if (keystrokes.length === length) return;
    keystrokes.push({ at: cursor, character });
    text.splice(cursor++, 0, character);
  };
  const backspace = (count: number) => {
    for (; count > 0 && cursor > 0 && keystrokes.length < length; count--) {
      keystrokes.push({ at: --cursor });
      text.splice(cursor, 1);
    }
  };
  while (keystrokes.length < length) {
    const action = random();
    if (action < 0.7) {
      for (let left = 2 + below(7); left > 0; left--) type(LETTERS[below(LETTERS.length)]);
      type(random() < 0.02 ? "\n" : " ");
    } else if (action < 0.86) backspace(1 + below(4));
    else if (action < 0.89) backspace(10 + below(50));
    else if (action < 0.97) cursor = Math.max(0, Math.min(text.length, cursor + below(200) - 100));
    else cursor = below(text.length + 1);
  }
  return { keystrokes, text: text.join("") };
}

/** Each keystroke is a Yjs transaction of its own, as it is in an editor. */
export function press(text: Y.Text, { at, character }: Keystroke): void {
  if (character) text.insert(at, character);
  else text.delete(at, 1);
}
