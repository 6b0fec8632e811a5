// What `on_demand.ts` loads.
export { SubtreeCountHandle } from "./count.ts";
export { SubtreeQueryHandle } from "./query.ts";
import "../common_chunk.ts";
