import { assert, assertEquals } from "@std/assert";
import * as Y from "yjs";
import { bindText, type RefusedEdit, type TextBinding } from "../../../host/yjs/mod.ts";
import type { DID } from "../../../mod.ts";
import { fromBase64 } from "../../../protocol/platform/platform.ts";
import type { Person } from "../../support/world.ts";
import { type Edit, FILLER, type Ledger } from "./ledger.ts";

export const ID = "draft";

/** What the editors of one run share. */
export interface Desk {
  readonly space: DID;
  readonly ledger: Ledger;
  readonly random: () => number;
  count(what: string): void;
  /** Runs a check from a listener, whose caller would swallow its failure. */
  guard(check: () => void): void;
}

/** One tab with the text open. It types, and tells the ledger what its app hears. */
export class Editor {
  readonly name: string;
  readonly person: Person;
  readonly binding: TextBinding;
  readonly #desk: Desk;
  readonly #edits = new Set<Edit>();
  #text: Y.Text | undefined;
  #cursor = 0;
  #hasEnded = false;

  constructor(name: string, person: Person, desk: Desk) {
    this.name = name;
    this.person = person;
    this.#desk = desk;
    const { client } = person;
    this.binding = bindText(client, desk.space, ID, {
      onRefused: (edit) => desk.guard(() => this.#refused(edit)),
      onMalformed: (error) =>
        desk.guard(() => {
          throw error;
        }),
    });
    let last: Y.Text | undefined;
    this.binding.mount(({ doc }) => {
      // Yjs orders concurrent insertions by this id, so a seed must decide it.
      doc.clientID = Math.floor(desk.random() * 2 ** 32);
      last = this.#text = doc.getText();
      return () => this.#text = undefined;
    });
    client.addEventListener("spaceaccesslost", () =>
      desk.guard(() => {
        desk.count("revoke");
        assertEquals(last?.toString() ?? "", "", `${name} has the text after a revoke`);
      }));
    const heard = new Set<unknown>();
    client.failedWrites.subscribe((failures) =>
      desk.guard(() => {
        for (const { id, input, error } of failures) {
          if (heard.has(id)) continue;
          heard.add(id);
          assert(input.kind === "set", `A failed write is not an edit: ${input.kind}`);
          desk.count("edit in failedWrites");
          desk.ledger.handedBack(name, fromBase64(input.value as string), error.outcome);
        }
      })
    );
  }

  get text(): string | undefined {
    return this.#text?.toString();
  }

  /** Makes one edit, if the text is there: it types, deletes, replaces, or pastes `filler` characters. */
  edit(filler = 0): void {
    const { ledger, random } = this.#desk;
    const text = this.#text;
    if (!text) return;
    const shown = text.toString();
    if (random() < 0.1) {
      ledger.shown(this.name, shown);
      this.#cursor = Math.floor(random() * (shown.length + 1));
    }
    const at = Math.min(this.#cursor, shown.length);
    const kind = random();
    const deleted = kind < 0.3 && at > 0 && ledger.mayDelete(this.name, shown[at - 1])
      ? shown[at - 1]
      : "";
    const inserted = deleted && kind < 0.2 && !filler
      ? ""
      : ledger.newCharacters(1 + Math.floor(random() * 2));
    const start = at - deleted.length;
    const id = inserted ? this.#nextId : Y.createRelativePositionFromTypeIndex(text, start).item!;
    this.#record({ inserted, deleted, id }, () => {
      text.delete(start, deleted.length);
      text.insert(start, inserted + FILLER.repeat(filler));
    });
    this.#cursor = start + inserted.length;
    if (this.person.link.blocked) this.#desk.count("edit offline");
  }

  /** Deletes all that was pasted. */
  cut(): void {
    const text = this.#text;
    if (!text) return;
    const runs = [...text.toString().matchAll(new RegExp(`[${FILLER}]+`, "g"))].reverse();
    const inserted = this.#desk.ledger.newCharacters(1);
    this.#record({ inserted, deleted: "", id: this.#nextId }, () => {
      for (const run of runs) text.delete(run.index, run[0].length);
      text.insert(0, inserted);
    });
  }

  /** Once `wait` resolves, the edits so far must land or be handed back. */
  async secure(wait: "persisted" | "synced"): Promise<void> {
    const edits = [...this.#edits];
    await this.person.client[wait]();
    if (this.#hasEnded) return;
    for (const edit of edits) if (edit.fate === "open") edit.fate = "safe";
  }

  /** Ends the tab with no warning, so that its app hears nothing more. */
  kill(): void {
    this.#hasEnded = true;
    this.person.thread.worker.terminate();
    this.person.client.close({ signal: AbortSignal.abort() }).catch(() => {});
    this.binding.close();
  }

  get #nextId(): Y.ID {
    const { clientID, store } = this.#text!.doc!;
    return Y.createID(clientID, Y.getState(store, clientID));
  }

  #record(change: Pick<Edit, "inserted" | "deleted" | "id">, make: () => void): void {
    const edit: Edit = { ...change, author: this.name, fate: "open" };
    this.#edits.add(edit);
    this.#desk.ledger.add(edit);
    this.#text!.doc!.transact(make);
  }

  #refused({ error, text, update }: RefusedEdit): void {
    if (this.#hasEnded) return;
    // The text is never replaced here, and no ids are reused.
    assert(error.code !== "update", `${this.name} was told: ${error.message}`);
    const edits = this.#desk.ledger.handedBack(this.name, update, error.outcome);
    this.#desk.count(`edit ${error.outcome}`);
    assert(edits.length > 0, `${this.name} was handed an edit that they did not make`);
    const deleted = edits.map(({ deleted }) => deleted).join("");
    const kept = edits.flatMap(({ inserted }) => [...inserted]).filter((c) => !deleted.includes(c));
    assertEquals(
      [...text.replaceAll(FILLER, "").replaceAll("\n", "")].sort(),
      kept.sort(),
      `${this.name} was handed other text than they typed`,
    );
  }
}
