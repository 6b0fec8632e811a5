import { handler, pattern, refuse } from "@postern/runtime/pattern";
import * as z from "zod";

export const Counter = pattern(
  { name: "counter", state: z.object({ n: z.number().default(0) }) },
  (state) => ({
    n: state.key("n"),
    add: handler((amount: number) => {
      if (amount === 0) throw new Error("Nothing to add");
      if (amount < 0) refuse("negative", "A counter only goes up");
      state.key("n").increment(amount);
      return state.key("n").get();
    }),
  }),
);
