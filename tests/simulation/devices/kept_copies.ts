import type { Checker } from "../checker.ts";
import type { Laptop } from "./laptop.ts";
import { repeatedIn, tokensIn } from "./writes.ts";

/** No stored log or note may hold a write twice, even if no tab ever shows that copy. */
export function checkKeptCopies(checker: Checker, { device, onStored }: Laptop): void {
  // A block never changes.
  const checked = new Set<string>();
  onStored.push(() => {
    for (const [key, block] of device.rows) {
      if (!key.startsWith("replica/block/") || checked.has(key)) continue;
      checked.add(key);
      for (const line of (block as string).match(/^":(log"|item:notes\/).*/gm) ?? []) {
        checker.count("kept copy");
        const twice = repeatedIn(tokensIn(line));
        if (twice) checker.fail(6, `the kept ${line.split("\t")[0]} has ${twice} twice`);
      }
    }
  });
}
