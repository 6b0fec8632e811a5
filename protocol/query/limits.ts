import { LimitError } from "../errors/errors.ts";

export const DEFAULT_LIMIT = 100;
export const MAX_LIMIT = 1_000;
/** The most items that a live list can come to hold through `more()`. */
export const MAX_LIST_LENGTH = 10_000;
/** The most items of older schema versions that the window of a query has. */
export const MAX_OLDER_ITEMS = 10_000;

/** The limit of a live list that is `count` items longer. Throws if the list is as long as one can be. */
export function longerLimit(limit: number, count: number): number {
  if (limit < MAX_LIST_LENGTH) return Math.min(limit + count, MAX_LIST_LENGTH);
  const message = `A live list holds at most ${MAX_LIST_LENGTH} items: ` +
    "to go on, ask for a page whose after is this one's next";
  throw new LimitError(message, { code: "listLength", max: MAX_LIST_LENGTH });
}
