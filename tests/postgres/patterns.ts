import { otherOf, probePattern } from "../support/probe.ts";

/** Counts, here or in the linked piece, by reading and writing. So a stale or repeated run would show. */
export const Probe = probePattern({
  compute: ({ state }) => state.key("n").get(),
  handle({ state }, where: "near" | "far") {
    const n = where === "near" ? state.key("n") : otherOf(state).key("n");
    n.set(n.get()! + 1);
    return n.get();
  },
});
