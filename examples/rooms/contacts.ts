import { currentPrincipal, handler, pattern } from "@postern/runtime/pattern";
import * as z from "zod";
import { inMyHome } from "./in_my_home.ts";
import { unnamed } from "./unnamed.ts";

const ContactsState = z.object({ names: z.record(z.string(), z.string()).default({}) });

/** What one person calls the people they know. It is the piece "contacts" of their home space. */
export const Contacts = pattern({ name: "contacts", state: ContactsState }, (state) => ({
  names: state.key("names"),
  add: handler(({ did, name }: { did: string; name: string }) =>
    state.key("names").key(did).set(name)
  ),
}));

/** The viewer's own names for people, by DID. */
export function myContacts(): Record<string, string> {
  return Contacts.at(inMyHome("contacts"))?.names.get() ?? {};
}

export function nameOf(did: string): string {
  return did === currentPrincipal() ? "You" : myContacts()[did] ?? unnamed(did);
}
