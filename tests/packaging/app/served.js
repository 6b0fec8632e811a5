import { handler, pattern } from "@postern/runtime/pattern";
import * as z from "zod";

export { Counter } from "./counter.ts";

export const Faulty = pattern({ name: "faulty", state: z.object({}) }, () => ({
  spin: handler(() => {
    while (true);
  }),
  leaveErrors: handler(() => {
    Promise.reject(new Error("rejected"));
    queueMicrotask(() => {
      throw new Error("thrown");
    });
  }),
}));
