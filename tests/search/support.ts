import type { Page, Query } from "../../mod.ts";
import type { ServeOptions } from "../../host/server/mod.ts";
import type { Person } from "../support/world.ts";
import { withItems } from "../queries/support.ts";

export type Note = { title: string; n: number; tags?: string[] };

export const search = (text: string) => ({ text, fields: ["title" as const] });

export const idsIn = ({ items }: Page<unknown>) => items.map(({ id }) => id);

/** More items than are read whole. Each has the word "note", and item 7 has "w7x". */
export async function withNotes(options?: ServeOptions, count = 600) {
  const world = await withItems(count, (n) => ({ title: `Note w${n}x`, n }), options);
  const notes = ({ client }: Person) => client.collection<Note>(world.space, "items");
  const found = async (text: string, rest: Query<Note> = {}, who = world.bob) =>
    idsIn(await notes(who).query({ search: search(text), ...rest }).get({ fresh: true }));
  return Object.assign(world, { notes, found });
}
