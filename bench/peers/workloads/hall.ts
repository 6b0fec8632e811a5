import * as z from "zod";
import { collection, handler, pattern } from "../../../runner/builder/mod.ts";

/** A handler that adds an item only if a query finds none like it. */
export const Hall = pattern({ name: "hall", state: z.object({}) }, () => {
  const bookings = collection("bookings", { schema: z.object({ seat: z.number() }) });
  return {
    book: handler((seat: number) => {
      const isFree = bookings.query({ where: { seat } })?.items.length === 0;
      if (isFree) bookings.add({ seat });
      return isFree;
    }),
  };
});
