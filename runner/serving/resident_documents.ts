import type { Stop } from "../../protocol/async/listeners.ts";
import { oncePerTick } from "../../protocol/async/once_per_tick.ts";
import { type DocumentName, isViewName } from "../../protocol/document/document_name.ts";
import { heapSize } from "../../protocol/json/heap_size.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { ServingSettings } from "../../protocol/threads/serving_messages.ts";
import { Fifo } from "../../protocol/util/fifo.ts";
import type { ReplicaDocument } from "../../storage/replica/replica_document.ts";
import type { SpaceCopy } from "../documents/runner_storage.ts";

/** About how much heap a watched document takes besides its value, in the runtime and the server. */
const WATCH_HEAP = 1_000;

/** The documents that were loaded for one sender, oldest first. */
interface Holding {
  readonly documents: Fifo<Resident>;
  weight: number;
}

interface Resident {
  readonly holding: Holding;
  readonly document: ReplicaDocument;
  readonly stop: Stop;
  weight: number;
  /** The size of the patches that the document has taken since it was weighed. */
  patched: number;
}

/**
 * Keeps the documents that events have loaded, so that later events need not wait for them. Past the
 * budget, those senders who hold more than an even share lose their oldest.
 */
export class ResidentDocuments {
  readonly #budget: ServingSettings["resident"];
  readonly #holdings = new Map<object, Holding>();
  readonly #documents = new Set<ReplicaDocument>();
  readonly #trimSoon = oncePerTick(() => this.#trim());
  #weight = 0;
  /** The holding that last lost a document. */
  #heavy: Holding | undefined;

  constructor(budget: ServingSettings["resident"]) {
    this.#budget = budget;
  }

  /** Keeps a document that is being watched, in the share of `holder`. */
  keep(holder: object, space: SpaceCopy, name: DocumentName): void {
    const document = space.find(name);
    if (document?.version === undefined || this.#documents.has(document)) return;
    let holding = this.#holdings.get(holder);
    if (!holding) this.#holdings.set(holder, holding = { documents: new Fifo(), weight: 0 });
    const stop = space.observe(name, (event) => {
      if (event.kind === "acknowledged") return;
      // Weighing takes as long as the document is large, so it waits for as many bytes of patches.
      if ("patch" in event) resident.patched += heapSize(event.patch as Json);
      if (event.kind === "loaded" || resident.patched > resident.weight) this.#weigh(resident);
    });
    const resident: Resident = { holding, document, stop, weight: 0, patched: 0 };
    this.#documents.add(document);
    holding.documents.push(resident);
    this.#weigh(resident);
  }

  /** Lets go of all that is kept for `holder`. */
  release(holder: object): void {
    const holding = this.#holdings.get(holder);
    while (holding?.documents.size) this.#dropOldest(holding);
    this.#holdings.delete(holder);
  }

  /** Drops documents until the rest fit the budget. */
  #trim(): void {
    while (this.#weight > this.#budget.bytes) {
      const share = this.#budget.bytes / this.#holdings.size;
      const isHeavy = (holding?: Holding) => !!holding && holding.weight > share;
      if (!isHeavy(this.#heavy)) this.#heavy = this.#holdings.values().find(isHeavy);
      this.#dropOldest(this.#heavy!);
    }
  }

  /** A document weighs at least so much that the budget's bytes also bound the number of watches. */
  #weigh(resident: Resident): void {
    const { bytes, documents, queries } = this.#budget;
    const { name, view } = resident.document;
    const least = Math.ceil(bytes / Math.max(1, isViewName(name) ? queries : documents));
    const weight = Math.max(least, WATCH_HEAP + heapSize(view.peek([]) ?? null, { limit: bytes }));
    this.#setWeight(resident, weight);
    resident.patched = 0;
    if (this.#weight > bytes) this.#trimSoon();
  }

  #dropOldest(holding: Holding): void {
    const resident = holding.documents.shift()!;
    this.#documents.delete(resident.document);
    resident.stop();
    this.#setWeight(resident, 0);
  }

  #setWeight(resident: Resident, weight: number): void {
    this.#weight += weight - resident.weight;
    resident.holding.weight += weight - resident.weight;
    resident.weight = weight;
  }
}
