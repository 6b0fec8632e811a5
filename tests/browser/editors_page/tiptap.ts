import type { SharedText } from "@postern/runtime/yjs";
import { Editor } from "@tiptap/core";
import { Collaboration } from "@tiptap/extension-collaboration";
import { CollaborationCaret } from "@tiptap/extension-collaboration-caret";
import { StarterKit } from "@tiptap/starter-kit";

export function tiptap(
  element: Element,
  { doc, awareness }: SharedText,
  { user, readOnly = false }: { user: { name: string; color: string }; readOnly?: boolean },
): () => void {
  const extensions = [
    // `trailingNode` adds a paragraph by itself, even in a read-only editor, whose edit is refused.
    StarterKit.configure({ undoRedo: false, trailingNode: false }),
    Collaboration.configure({ document: doc }),
    CollaborationCaret.configure({ provider: { awareness }, user }),
  ];
  const editor = new Editor({ element, extensions, editable: !readOnly });
  return () => editor.destroy();
}
