import * as Y from "yjs";
import { startTest } from "../../host/testing/mod.ts";
import { bindText, type RefusedEdit, type TextBinding } from "../../host/yjs/mod.ts";
import type { RuntimeClient, ValidationError } from "../../mod.ts";

export interface Editor {
  binding: TextBinding;
  refused: RefusedEdit[];
  malformed: ValidationError[];
  /** The `Y.Text` of the binding's current document. */
  readonly text: Y.Text;
}

export type Stored = { updates: Record<string, string> };

/** Ann owns a space in which Bob writes and Cat reads. Each client's `note` is the text's cell. */
export async function startNote({ persist = false } = {}) {
  const participants = { ann: "OWNER", bob: "WRITE", cat: "READ" } as const;
  const test = await startTest({ participants, persist });
  const note = (client: RuntimeClient) => client.cell<Stored>(test.space, "note");
  async function open(client: RuntimeClient): Promise<Editor> {
    const [refused, malformed]: [RefusedEdit[], ValidationError[]] = [[], []];
    const binding = bindText(client, test.space, "note", {
      onRefused: (edit) => refused.push(edit),
      onMalformed: (error) => malformed.push(error),
    });
    await binding.get();
    return {
      binding,
      refused,
      malformed,
      get text() {
        const { state } = binding;
        if (state.status !== "ready") throw new Error(`The text is ${state.status}`);
        return state.value.doc.getText();
      },
    };
  }
  const stored = async () => (await note(test.participants.ann).get({ fresh: true }))!;
  return { ...test, ...test.participants, note, open, stored };
}

/** A stored text with one update, which `write` makes. */
export function storedText(write: (doc: Y.Doc) => void): Stored {
  const doc = new Y.Doc();
  write(doc);
  return { updates: { first: Y.encodeStateAsUpdate(doc).toBase64() } };
}

/** `count` stored edits by one author, each of which types an `x`. */
export function keystrokes(count: number): Stored {
  const [doc, updates] = [new Y.Doc(), {} as Stored["updates"]];
  doc.on("update", (update: Uint8Array) => updates[`e${doc.getText().length}`] = update.toBase64());
  for (let i = 0; i < count; i++) doc.getText().insert(i, "x");
  return { updates };
}
