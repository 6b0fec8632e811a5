import { SendWindow } from "../../protocol/async/send_window.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import type { DocumentEvent } from "../../protocol/optimistic/local_documents.ts";
import { isPresenceName } from "../../protocol/presence/room.ts";
import type { ReplicaDocument } from "./replica_document.ts";

/** About how many characters of rooms' changes may wait for the host. A change counts as `CHANGE_COST` more. */
const WINDOW = 128 * 1024;
const CHANGE_COST = 4_096;

function lengthOf(patch: Patch): number {
  let length = 0;
  for (const operation of patch) {
    const value = operation[2];
    for (const text of Array.isArray(value) ? value : [value]) {
      if (typeof text === "string") length += text.length;
    }
  }
  return length;
}

/**
 * Tells the observers of documents what has happened, except that a room's changes go at the host's pace.
 * While the host is behind, they reach only the replica's copy, and then the room is told as loaded anew.
 */
export class RoomPacer {
  readonly #window: SendWindow;
  /** The rooms whose observers have missed a change. */
  readonly #behind = new Set<ReplicaDocument>();

  /** `confirm` resolves once the host has taken all that it was sent before the call. */
  constructor(confirm: () => Promise<unknown>) {
    this.#window = new SendWindow({ size: WINDOW, confirm, opened: () => this.#catchUp() });
  }

  emit(document: ReplicaDocument, event: DocumentEvent): void {
    if (event.kind === "changed" && isPresenceName(document.name)) {
      if (this.#window.isFull) return void this.#behind.add(document);
      this.#window.sent(CHANGE_COST + lengthOf(event.patch));
    }
    document.emit(event);
  }

  #catchUp(): void {
    for (const document of this.#behind) {
      this.#behind.delete(document);
      // A revoke may have purged it meanwhile.
      if (document.version === undefined) continue;
      this.#window.sent(CHANGE_COST);
      document.emit({ kind: "loaded" });
    }
  }
}
