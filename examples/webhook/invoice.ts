import { currentPrincipal, handler, pattern, refuse } from "@postern/runtime/pattern";
import * as z from "zod";

/** `relay` is the DID of the program that takes the payment provider's webhook. */
const NewInvoice = z.strictObject({ relay: z.string() });

export const Invoice = pattern({
  name: "invoice",
  state: NewInvoice.extend({ cents: z.int().default(0) }),
  start: NewInvoice,
}, (state) => ({
  cents: state.key("cents"),
  paid: handler(({ cents }) => {
    if (currentPrincipal() !== state.key("relay").get()) {
      refuse("relay", "Only the payment provider reports a payment");
    }
    state.key("cents").increment(cents);
  }, { input: z.object({ cents: z.int().positive() }) }),
}));
