import { collection, handler, pattern } from "@postern/runtime/pattern";
import * as z from "zod";

export const Counter = pattern(
  { name: "counter", state: z.object({ n: z.number().default(0) }) },
  (state) => ({
    n: state.key("n"),
    laps: collection("laps", { schema: z.object({ name: z.string().default("lap") }) }),
    add: handler(() => state.key("n").increment()),
  }),
);
