import {
  type ListingOptions,
  type ListingPage,
  MAX_LISTING_PAGE,
} from "../../../protocol/access/listings.ts";
import { jsonText, print, printable } from "./output.ts";

/** Prints a line for each item of every page, as the pages arrive. With `--json` the line is the item. */
export async function printListing<Item>(
  read: (options: ListingOptions) => Promise<ListingPage<Item>>,
  { json, lineOf }: { json?: boolean; lineOf(item: Item): string },
): Promise<void> {
  let after: string | undefined;
  do {
    const { items, next } = await read({ limit: MAX_LISTING_PAGE, after });
    const lines = items.map((item) => json ? jsonText(item) : printable(lineOf(item)));
    if (lines.length > 0) print(lines.join("\n"));
    after = next;
  } while (after);
}
