import * as Y from "yjs";

type DeleteSet = Y.Transaction["deleteSet"];

/** A set of Yjs ids: for each client, ranges of clocks that are in order and do not touch. */
export type IdRanges = DeleteSet["clients"];

export function normalised(ids: DeleteSet): IdRanges {
  return Y.mergeDeleteSets([ids]).clients;
}

/** The ids of what an update inserts. */
export function idsOf(structs: readonly Y.AbstractStruct[]): IdRanges {
  const ids = Y.createDeleteSet();
  for (const struct of structs) {
    if (struct instanceof Y.Skip) continue;
    const { id: { client, clock }, length: len } = struct;
    const ranges = ids.clients.get(client);
    const last = ranges?.at(-1);
    if (!last) ids.clients.set(client, [{ clock, len }]);
    else if (last.clock + last.len === clock) last.len += len;
    else ranges!.push({ clock, len });
  }
  return normalised(ids);
}

export function includes(all: IdRanges, some: IdRanges): boolean {
  for (const [client, ranges] of some) {
    const known = all.get(client) ?? [];
    for (const { clock, len } of ranges) {
      let [low, high] = [0, known.length];
      while (low < high) {
        const middle = (low + high) >>> 1;
        if (known[middle].clock <= clock) low = middle + 1;
        else high = middle;
      }
      if (low === 0 || known[low - 1].clock + known[low - 1].len < clock + len) return false;
    }
  }
  return true;
}

/** Whether no id is in two of the sets. */
export function areDisjoint(sets: readonly IdRanges[]): boolean {
  const union = Y.mergeDeleteSets(sets.map((clients) => ({ clients: structuredClone(clients) })));
  return sizeOf(union.clients) === sets.reduce((sum, set) => sum + sizeOf(set), 0);
}

export function sizeOf(ids: IdRanges): number {
  let size = 0;
  for (const ranges of ids.values()) for (const { len } of ranges) size += len;
  return size;
}
