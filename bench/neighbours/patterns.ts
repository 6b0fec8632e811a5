import * as z from "zod";
import { handler, pattern } from "../../runner/builder/mod.ts";

export const Spinner = pattern(
  { name: "spinner", state: z.object({ n: z.number().default(0) }) },
  (state) => ({
    add: handler(() => state.key("n").increment()),
    /** Outlasts the benchmark's patience, and yet ends if a server is ever left behind. */
    spin: handler(() => {
      for (const end = Date.now() + 300_000; Date.now() < end;);
    }),
  }),
);
