import type { Version } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { diff } from "../../../protocol/json/diff.ts";
import { patched } from "../../../protocol/json/draft.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Block } from "./block.ts";
import { PAGE, type SpaceTable } from "./space_table.ts";

/** What is kept beside a document's value. */
export interface Label {
  readonly version: Version;
  /** The revision that stored what the server had sent, and when its tab had been sent that. */
  readonly revision: number;
  readonly time: number;
  /** For each tab, the last of its stamped writes that has been applied to the value on the device. */
  readonly applied?: Readonly<Record<string, number>>;
  /** Set on an item that has since changed or been deleted, as a query has shown. */
  readonly isOutdated?: true;
  /** On a query that has more items: the sort key of its last. */
  readonly end?: string;
  /** On a long value and on its tail: the revision that stored the value. */
  readonly base?: number;
}

export interface KeptDocument {
  readonly label: Label;
  readonly value: Json | undefined;
}

/** A long value is stored once, and then only its *tail*: the patch from it to the current value. */
const tailOf = (name: DocumentName): string => `tail:${name}`;
const MAX_TAIL = PAGE / 2;

const labelIn = (text: string): Label => JSON.parse(text.slice(0, text.indexOf("\t")));

function valueIn(text: string): Json | undefined {
  const json = text.slice(text.indexOf("\t") + 1);
  return json ? JSON.parse(json) : undefined;
}

/** One space's documents in a `SpaceTable`, with changes on top that are yet to be stored. */
export class KeptDocuments {
  readonly #table: SpaceTable;
  readonly #changed = new Map<DocumentName, KeptDocument | undefined>();

  constructor(table: SpaceTable) {
    this.#table = table;
  }

  label(name: DocumentName): Label | undefined {
    if (this.#changed.has(name)) return this.#changed.get(name)?.label;
    const text = this.#table.get(name);
    return text ? labelIn(this.#tail(name, text) ?? text) : undefined;
  }

  get(name: DocumentName): KeptDocument | undefined {
    if (this.#changed.has(name)) return this.#changed.get(name);
    const text = this.#table.get(name);
    if (!text) return undefined;
    const tail = this.#tail(name, text);
    const value = tail ? patched(valueIn(text), valueIn(tail) as never) : valueIn(text);
    return { label: labelIn(tail ?? text), value };
  }

  set(name: DocumentName, document: KeptDocument | undefined): void {
    this.#changed.set(name, document);
  }

  names(prefix: string): Set<DocumentName> {
    const names = this.#table.names(prefix);
    for (const name of this.#changed.keys()) if (name.startsWith(prefix)) names.add(name);
    return names;
  }

  /** The changes, as the table takes them at `revision`. */
  lines(revision: number): Block {
    const lines = new Map<string, string>();
    for (const [name, document] of this.#changed) {
      if (!document) {
        lines.set(name, "").set(tailOf(name), "");
        continue;
      }
      const json = JSON.stringify(document.value) ?? "";
      const line = (base: number | undefined, json: string) =>
        `${JSON.stringify({ ...document.label, base })}\t${json}`;
      if (json.length < PAGE) {
        lines.set(name, line(undefined, json));
        continue;
      }
      const stored = this.#table.get(name);
      const base = stored && labelIn(stored).base;
      const tail = base && JSON.stringify(diff(valueIn(stored), document.value));
      if (tail && tail.length < MAX_TAIL) lines.set(tailOf(name), line(base, tail));
      else lines.set(name, line(revision, json)).set(tailOf(name), "");
    }
    return lines;
  }

  #tail(name: DocumentName, text: string): string | undefined {
    const tail = text.length > PAGE ? this.#table.get(tailOf(name)) : undefined;
    return tail && labelIn(tail).base === labelIn(text).base ? tail : undefined;
  }
}
