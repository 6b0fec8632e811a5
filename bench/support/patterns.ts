import * as z from "zod";
import { handler, pattern } from "../../runner/builder/mod.ts";

export const Counter = pattern(
  {
    name: "counter",
    state: z.object({
      n: z.number().default(0),
    }),
  },
  (state) => ({
    set: handler((n: number) => state.key("n").set(n)),
  }),
);

export const patterns = [Counter];
