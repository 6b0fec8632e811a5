import { EditorState, Prec, Transaction } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import type { SharedText } from "@postern/runtime/yjs";
import { basicSetup } from "codemirror";
import { yCollab, yUndoManagerKeymap } from "y-codemirror.next";

export function codeMirror(
  parent: Element,
  { doc, awareness }: SharedText,
  { user, readOnly = false }: { user: { name: string; color: string }; readOnly?: boolean },
): () => void {
  const text = doc.getText();
  awareness.setLocalStateField("user", user);
  const extensions = [
    basicSetup,
    // Use Yjs's undo alone. CodeMirror's own history would also undo what others have typed.
    Prec.high([keymap.of(yUndoManagerKeymap), yCollab(text, awareness)]),
    EditorState.transactionExtender.of(() => ({ annotations: Transaction.addToHistory.of(false) })),
    // Count a stored "\r\n" as two characters, as Yjs does, or edits land in the wrong place.
    EditorState.lineSeparator.of("\n"),
    EditorView.clipboardInputFilter.of((pasted) => pasted.replace(/\r\n?/g, "\n")),
    EditorState.readOnly.of(readOnly),
  ];
  const view = new EditorView({ parent, doc: text.toString(), extensions });
  return () => view.destroy();
}
