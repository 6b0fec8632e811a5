// The stock editors and their stock Yjs bindings. Each function returns what destroys its editor.
import { EditorView, keymap } from "@codemirror/view";
import { Editor } from "@tiptap/core";
import { Collaboration } from "@tiptap/extension-collaboration";
import { CollaborationCaret } from "@tiptap/extension-collaboration-caret";
import { StarterKit } from "@tiptap/starter-kit";
import { yCollab, yUndoManagerKeymap } from "y-codemirror.next";
import type { SharedText } from "@postern/runtime/yjs";

export type MakeEditor = (parent: Element, text: SharedText, user: object) => () => void;

export const EDITORS: Record<string, MakeEditor> = {
  CodeMirror(parent, { doc, awareness }, user) {
    const text = doc.getText();
    awareness.setLocalStateField("user", user);
    const extensions = [keymap.of(yUndoManagerKeymap), yCollab(text, awareness)];
    const view = new EditorView({ parent, doc: text.toString(), extensions });
    return () => view.destroy();
  },
  Tiptap(element, { doc, awareness }, user) {
    const editor = new Editor({
      element,
      extensions: [
        StarterKit.configure({ undoRedo: false }),
        Collaboration.configure({ document: doc }),
        CollaborationCaret.configure({ provider: { awareness }, user }),
      ],
    });
    return () => editor.destroy();
  },
};
