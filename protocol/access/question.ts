import type { DID } from "../identity/did.ts";

/** What can be asked about a space without a session. Asking twice does no harm. */
export type Question =
  | { readonly kind: "accept"; readonly secret: string }
  | { readonly kind: "export"; readonly after?: string }
  | { readonly kind: "invites" }
  | { readonly kind: "history"; readonly limit: number; readonly before?: number }
  | { readonly kind: "disable"; readonly principal: DID; readonly disabled: boolean };
