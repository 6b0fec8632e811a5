import type { DID } from "../identity/did.ts";

/** A call about a space that needs no session. Each is safe to repeat. */
export type Question =
  | { readonly kind: "accept"; readonly secret: string }
  | { readonly kind: "export"; readonly after?: string }
  | { readonly kind: "invites" }
  | { readonly kind: "history"; readonly limit: number; readonly before?: number }
  | { readonly kind: "disable"; readonly principal: DID; readonly disabled: boolean };
