// Keys cost nothing, so no allowance for each reader bounds them all. They may not use the last
// quarter of a space or of a document, whoever filled the rest.
import { LimitError } from "../../../protocol/errors/errors.ts";

/** The size up to which readers can grow something whose limit is `max`. */
export const readersRoom = (max: number): number => max * 3 / 4;

export function keptForWriters(what: "space" | "document", max: number): LimitError {
  const code = `${what}Bytes`;
  return new LimitError(
    `A reader can't add to the last quarter of a ${what}, which is kept for writers: ${code} is ${max}`,
    { code, max },
  );
}
