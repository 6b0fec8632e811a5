import type { Patch } from "../json/patch.ts";
import type { WindowFlags } from "./types.ts";

const FLAGS = ["filling", "newest", "unmigrated"] as const;

/** What gives a window the flags of `after`. Without `before`, it does so whichever the window has. */
export function flagChanges(before: WindowFlags | undefined, after: WindowFlags): Patch {
  return FLAGS.filter((flag) => !before || before[flag] !== after[flag])
    .map((flag) => after[flag] ? ["set", [flag], after[flag]] : ["delete", [flag]]);
}
