import { FEED_LOADS } from "./feed_loads.ts";
import type { Load } from "./load.ts";
import { OPERATION_LOADS } from "./operation_loads.ts";
import { QUERY_LOADS } from "./query_loads.ts";
import { TREE_LOADS } from "./tree_loads.ts";
import { WRITE_LOADS } from "./write_loads.ts";

export const LOADS: Record<string, Load> = {
  /** The control: what the machine does to the bystander with no load at all. */
  "idle": { prepare: () => Promise.resolve(() => Promise.resolve()) },
  ...QUERY_LOADS,
  ...WRITE_LOADS,
  ...OPERATION_LOADS,
  ...TREE_LOADS,
  ...FEED_LOADS,
};
