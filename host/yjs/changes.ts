import * as Y from "yjs";

type DeleteSet = Y.Transaction["deleteSet"];

/**
 * What some transactions of a document have changed, to be encoded as one update. It is read from the
 * document, where a run of typing is one item. `Y.mergeUpdates` would leave an item for each key.
 */
export class Changes {
  /** How many of the transactions changed something. */
  count = 0;
  readonly #doc: Y.Doc;
  /** The first clock that is new, by Yjs client id. */
  readonly #from = new Map<number, number>();
  readonly #deletions: DeleteSet[] = [];

  constructor(doc: Y.Doc) {
    this.#doc = doc;
  }

  add(transaction: Y.Transaction): void {
    const { deleteSet } = transaction;
    const insertions = insertionsOf(transaction);
    for (const [client, clock] of insertions) {
      if (!this.#from.has(client)) this.#from.set(client, clock);
    }
    if (deleteSet.clients.size > 0) this.#deletions.push(deleteSet);
    if (deleteSet.clients.size > 0 || insertions.length > 0) this.count++;
  }

  /** Encodes the changes, and forgets them. Yjs exports no encoder that leaves out older deletions. */
  take(): Uint8Array {
    const encoder = new Y.UpdateEncoderV1();
    // In this encoding every number is written alike.
    const write = (...numbers: number[]) => numbers.forEach((number) => encoder.writeLen(number));
    write(this.#from.size);
    for (const [client, clock] of highestFirst(this.#from)) {
      const all = this.#doc.store.clients.get(client)!;
      const structs = all.slice(Y.findIndexSS(all, clock));
      write(structs.length, client, clock);
      for (const struct of structs) struct.write(encoder, Math.max(0, clock - struct.id.clock));
    }
    this.#from.clear();
    this.count = 0;
    const { clients } = Y.mergeDeleteSets(this.#deletions.splice(0));
    write(clients.size);
    for (const [client, ranges] of highestFirst(clients)) {
      write(client, ranges.length);
      for (const { clock, len } of ranges) write(clock, len);
    }
    return encoder.toUint8Array();
  }
}

/** The clients for which a transaction has added items, each with the clock of the first. */
export function insertionsOf({ beforeState, afterState }: Y.Transaction): [number, number][] {
  const insertions: [number, number][] = [];
  afterState.forEach((clock, client) => {
    const before = beforeState.get(client) ?? 0;
    if (before < clock) insertions.push([client, before]);
  });
  return insertions;
}

/** The order of clients in an update, on which `Y.mergeUpdates` relies. */
function highestFirst<T>(byClient: Map<number, T>): [number, T][] {
  return [...byClient].sort(([a], [b]) => b - a);
}
