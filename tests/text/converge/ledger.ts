// What became of each edit, as the apps were told it, and what the final text must therefore be.
import { assert, assertEquals } from "@std/assert";
import * as Y from "yjs";

/** The character of long pastes. Every other character is typed only once in a run, and so names its edit. */
export const FILLER = ".";

export interface Edit {
  readonly author: string;
  readonly inserted: string;
  readonly deleted: string;
  /** Yjs's id of its first inserted character, or of the deleted one if it only deletes. */
  readonly id: Y.ID;
  /** `open` may be lost with its tab. `safe` is covered by `persisted()` or `synced()`. */
  fate: "open" | "safe" | "unknown" | "rejected";
}

export class Ledger {
  readonly edits: Edit[] = [];
  /** The characters that someone other than their author has been shown. */
  readonly #published = new Set<string>();
  readonly #insertions = new Map<string, Edit>();
  readonly #deletions = new Map<string, Edit[]>();
  #nextCode = 0x3400;

  newCharacters(count: number): string {
    return String.fromCharCode(...Array.from({ length: count }, () => this.#nextCode++));
  }

  /** An author deletes a character at most once, so that what is handed back names one edit. */
  mayDelete(author: string, character: string): boolean {
    return character !== FILLER &&
      !this.#deletions.get(character)?.some((edit) => edit.author === author);
  }

  add(edit: Edit): void {
    this.edits.push(edit);
    for (const character of edit.inserted) this.#insertions.set(character, edit);
    for (const character of edit.deleted) {
      this.#deletions.set(character, [...this.#deletions.get(character) ?? [], edit]);
    }
  }

  shown(viewer: string, text: string): void {
    for (const character of text.replaceAll(FILLER, "")) {
      if (this.#insertions.get(character)!.author !== viewer) this.#published.add(character);
    }
  }

  /** Notes the edits of `author` that a failed update has, and returns them. */
  handedBack(author: string, update: Uint8Array, outcome: string | undefined): Edit[] {
    const { structs, ds } = Y.decodeUpdate(update);
    const inserts = ({ client, clock }: Y.ID) =>
      structs.filter((struct) => !(struct instanceof Y.Skip)).some(({ id, length }) =>
        id.client === client && id.clock <= clock && clock < id.clock + length
      );
    const edits = this.edits.filter((edit) =>
      edit.author === author && (edit.inserted ? inserts(edit.id) : Y.isDeleted(ds, edit.id))
    );
    for (const edit of edits) {
      if (edit.fate !== "rejected") edit.fate = outcome === "unknown" ? "unknown" : "rejected";
    }
    return edits;
  }

  /** Checks the text on which all have settled. */
  check(settled: string): void {
    const characters = [...settled.replaceAll(FILLER, "")];
    const present = new Set(characters);
    assertEquals(characters.length, present.size, "A character is in the text twice");
    for (const [character, edit] of this.#insertions) {
      const deletions = this.#deletions.get(character) ?? [];
      const what = `${this.#describe(edit)}, deleted by [${deletions.map(this.#describe)}],`;
      const isPublished = this.#published.has(character);
      if (edit.fate === "rejected") {
        assert(!present.has(character) && !isPublished, `${what} reached someone else`);
      } else if (deletions.some(({ fate }) => fate === "safe")) {
        assert(!present.has(character), `${what} is still in the text`);
      } else if (deletions.every(({ fate }) => fate === "rejected")) {
        const mustStay = edit.fate === "safe" || isPublished;
        assert(present.has(character) || !mustStay, `${what} is missing from the text`);
      }
    }
  }

  readonly #describe = (edit: Edit): string =>
    `${edit.author}'s ${edit.fate} edit ${this.edits.indexOf(edit)}`;
}
