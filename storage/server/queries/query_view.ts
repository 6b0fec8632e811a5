import { createHash } from "node:crypto";
import type { Version } from "../../../protocol/document/commit.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { diff } from "../../../protocol/json/diff.ts";
import { toErrorData } from "../../../protocol/errors/error_data.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Operation, Patch } from "../../../protocol/json/patch.ts";
import { countWithin } from "../cache/read_some.ts";
import type { Watch } from "../sessions/session.ts";
import { View } from "../views/view.ts";
import { type ResultWindow, type Row, tooLarge } from "./window.ts";

/** A live query. Those who watch it are sent what enters, leaves or changes in its page. */
export class QueryView extends View {
  readonly window: ResultWindow;
  /** Who opened it. The work of filling it counts as theirs. */
  readonly principal: DID;
  /** Whether its window is being filled by a task. It follows commits meanwhile, with a short page. */
  override loading = true;
  isOpen = true;
  readonly #maxBytes: number;
  readonly #closed: () => void;
  #shown = new Map<string, Row>();
  #more = false;

  constructor(window: ResultWindow, principal: DID, maxBytes: number, closed: () => void) {
    super();
    this.window = window;
    this.principal = principal;
    this.#maxBytes = maxBytes;
    this.#closed = closed;
  }

  /** Brings what is shown in line with the window. */
  publish(): void {
    if (this.loading && this.version === undefined) return;
    const { rows, isShort, plan: { limit } } = this.window;
    const page = rows.slice(0, limit);
    if (countWithin(page, this.#maxBytes) < page.length) {
      return this.fail(toErrorData(tooLarge(this.#maxBytes)));
    }
    const before = this.#shown;
    this.#shown = new Map(page.map((row) => [row.id, row]));
    this.bytes = page.reduce((sum, { size }) => sum + size, 0);
    this.#more = rows.length > limit || isShort;
    // It follows from the content, so a client that comes back to the same page is sent nothing.
    const version = createHash("sha256").update(
      JSON.stringify([this.#more, page.map(({ id, version }) => [id, version])]),
    ).digest("base64url").slice(0, 22);
    if (version === this.version) return this.deliverToWaiting();
    const patch = this.#patchFrom(before);
    this.show(this.version === undefined ? [["set", [], { items: {} }], ...patch] : patch, version);
  }

  protected stop(): void {
    this.isOpen = false;
    this.#closed();
  }

  protected override differenceFor({ parts }: Watch): Patch | undefined {
    return parts &&
      this.#patchFrom(new Map(Object.entries(parts).map(([id, version]) => [id, { version }])));
  }

  #patchFrom(before: ReadonlyMap<string, { version: Version; value?: Json }>): Patch {
    const patch: Operation[] = [["set", ["more"], this.#more]];
    for (const id of before.keys()) if (!this.#shown.has(id)) patch.push(["delete", ["items", id]]);
    for (const [id, { version, value }] of this.#shown) {
      const old = before.get(id);
      if (old?.version === version) continue;
      if (old?.value === undefined) patch.push(["set", ["items", id], [version, value]]);
      else {
        patch.push(["set", ["items", id, 0], version]);
        for (const operation of diff(old.value, value, ["items", id, 1])) patch.push(operation);
      }
    }
    return patch;
  }
}
