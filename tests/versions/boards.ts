// Three versions of one document. Version 2 renames, scales and reorders, so that a migration which
// ran twice or not at all shows.
import * as z from "zod";
import { versioned } from "../../mod.ts";

export const BoardV1 = z.strictObject({ euros: z.number(), notes: z.array(z.string()) });

export const fields = z.object({
  cents: z.number().default(0),
  cards: z.array(z.object({ text: z.string(), votes: z.number() })).default([]),
  title: z.string().optional(),
});

export function toV2({ euros, notes }: z.infer<typeof BoardV1>): z.infer<typeof fields> {
  return { cents: euros * 100, cards: notes.map((text) => ({ text, votes: 0 })).reverse() };
}

export const Board = versioned({ version: 2, schema: fields, migrate: { 2: toV2 } });

export const OLD = { euros: 2, notes: ["a", "b"] };
export const MIGRATED = { cents: 200, cards: [{ text: "b", votes: 0 }, { text: "a", votes: 0 }] };
export const NEWER = { $schemaVersion: 3, total: 1 };

export function atV2(value: object): object {
  return { ...value, $schemaVersion: 2 };
}
