import type * as Y from "yjs";
import { bindText, readText, type RefusedEdit } from "../../host/yjs/mod.ts";
import { laptop } from "../offline/laptop.ts";
import type { Person } from "../support/world.ts";
import type { Stored } from "./support.ts";

/** Alice and Bob, who has a device, with the text "draft", on a controlled clock and network. */
export async function startDesk() {
  const world = await laptop();
  async function open({ client }: Person) {
    const refused: RefusedEdit[] = [];
    const onRefused = (edit: RefusedEdit) => void refused.push(edit);
    const binding = bindText(client, world.space, "draft", { onRefused, onMalformed() {} });
    const editor = { binding, refused, text: undefined as unknown as Y.Text };
    binding.mount(({ doc }) => void (editor.text = doc.getText()));
    await world.idle();
    return editor;
  }
  const draft = world.alice.client.cell<
    Stored & { latest?: Record<string, { edit: number; day: number }> }
  >(
    world.space,
    "draft",
  );
  const read = async () => readText(await world.stored("draft"));
  return Object.assign(world, { open, draft, read });
}

/** Types at the end, with a transaction for each letter. */
export function type(text: Y.Text, word: string): void {
  for (const letter of word) text.insert(text.length, letter);
}
