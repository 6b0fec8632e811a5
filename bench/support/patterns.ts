import * as z from "zod";
import { collection, computed, handler, pattern, spaceAccess } from "../../runner/builder/mod.ts";

export const Counter = pattern(
  {
    name: "counter",
    state: z.object({
      n: z.number().default(0),
    }),
  },
  (state) => ({
    set: handler((n: number) => state.key("n").set(n)),
    /** Reads what it writes, so its effects are conditional. */
    next: handler(() => state.key("n").set(state.key("n").get() + 1)),
    /** Adds an item, so a reader's allowance is charged for each call. */
    comment: handler((n: number) => void collection("comments").add({ n }), { needs: "READ" }),
    own: computed(() => [state.key("n").get(), spaceAccess(state)]),
  }),
);

export const patterns = [Counter];
