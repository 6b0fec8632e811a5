// Yjs takes two items with one id to be the same. These comparisons look at their content.
import * as Y from "yjs";

type Type = Pick<Y.AbstractType<unknown>, "_start" | "_map">;

/** An item's content, with one string for each of its ids. */
function unitsOf({ content }: Y.Item): ArrayLike<string> {
  if (content instanceof Y.ContentString) return content.str;
  const encoded = (write: (encoder: Y.UpdateEncoderV1) => void) => {
    const encoder = new Y.UpdateEncoderV1();
    write(encoder);
    return `<${content.getRef()}:${encoder.toUint8Array()}>`;
  };
  return content instanceof Y.ContentAny || content instanceof Y.ContentJSON
    ? content.arr.map((value) => encoded((encoder) => encoder.writeAny(value)))
    : [encoded((encoder) => content.write(encoder, 0))];
}

/** Encoding an item, or splitting it, replaces half a surrogate pair. */
const withoutSurrogates = (text: string) => text.replace(/[\ud800-\udfff]/g, "\ufffd");

/** What a document shows, with the ids of it all. It is equal for copies that agree. */
export function outlineOf(doc: Y.Doc): string {
  const parts: string[] = [];
  const types = sorted<Type>(doc.share);
  const add = (item: Y.Item) => {
    const units = unitsOf(item);
    parts.push(typeof units === "string" ? units : Array.from(units).join(""));
    if (item.content instanceof Y.ContentType) types.push([idText(item.id), item.content.type]);
  };
  // The list grows as it is read, since a member can nest types too deeply for recursion.
  for (const [name, { _start, _map }] of types) {
    let next = "";
    for (let item = _start; item; item = item.right) {
      if (item.deleted) continue;
      if (idText(item.id) !== next) parts.push(`\0${name}\0${idText(item.id)}\0`);
      next = idText({ client: item.id.client, clock: item.id.clock + item.length });
      add(item);
    }
    for (const [key, item] of sorted(_map)) {
      if (item.deleted) continue;
      parts.push(`\0${name}\0${key}\0`);
      add(item);
    }
  }
  return withoutSurrogates(parts.join(""));
}

/** By client, the first clock at which `update` has other content than `doc` shows under that id. */
export function contradictions({ store }: Y.Doc, update: Uint8Array): Map<number, number> {
  const found = new Map<number, number>();
  for (const theirs of Y.decodeUpdate(update).structs) {
    const { client, clock: start } = theirs.id;
    const end = Math.min(start + theirs.length, Y.getState(store, client));
    if (start >= end || !(theirs instanceof Y.Item)) continue;
    if (theirs.content instanceof Y.ContentDeleted) continue;
    const [structs, units] = [store.clients.get(client)!, unitsOf(theirs)];
    for (let i = Y.findIndexSS(structs, start); !found.has(client); i++) {
      const ours = structs[i];
      if (!ours || ours.id.clock >= end) break;
      if (!(ours instanceof Y.Item) || ours.deleted) continue;
      const [{ clock: from }, shown] = [ours.id, unitsOf(ours)];
      for (let clock = Math.max(start, from); clock < Math.min(end, from + ours.length); clock++) {
        const [a, b] = [shown[clock - from], units[clock - start]];
        if (a === b || withoutSurrogates(a) === withoutSurrogates(b)) continue;
        found.set(client, clock);
        break;
      }
    }
  }
  return found;
}

function idText({ client, clock }: Y.ID): string {
  return `${client}.${clock}`;
}

function sorted<T>(map: ReadonlyMap<string, T>): [string, T][] {
  return [...map].sort(([a], [b]) => a < b ? -1 : 1);
}
