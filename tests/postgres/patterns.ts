import * as z from "zod";
import { attachments, handler, pattern } from "../../runner/builder/mod.ts";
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

/** Holds the files that readers attach. */
export const Inbox = pattern({ name: "inbox", state: z.object({}) }, () => {
  const files = attachments({ needs: "READ", maxBytes: 3_000_000 });
  return {
    attach: handler((hash: string) => files.hold(hash), { needs: "READ" }),
    detach: handler((hash: string) => files.release(hash)),
  };
});
