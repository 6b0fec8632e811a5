import type { Command } from "commander";
import { parseDID } from "../../../protocol/identity/did.ts";
import { principalOf } from "../../../protocol/identity/login.ts";
import { dataVerb } from "../arguments/options.ts";
import { printListing } from "../terminal/listing.ts";
import { printResult } from "../terminal/output.ts";
import { type ClientFlags, clientVerb, withClient } from "../connection/session.ts";

export function addPrincipalVerbs(program: Command): void {
  const group = program.command("principal").description("name, disable or enable a principal");

  dataVerb(group, "of <issuer> <subject>", {
    summary: "print the DID of a person who logs in",
    examples: ["principal of https://login.example 248289761001"],
  }).action((issuer: string, subject: string, flags: ClientFlags) => {
    const did = principalOf(issuer.trim(), subject.trim());
    printResult({ did }, [did], flags);
  });

  const add = (name: string, disabled: boolean, summary: string) =>
    clientVerb(group, `${name} <did>`, {
      summary: `${summary}, as a service DID`,
      examples: [`principal ${name} "$BOB" --identity service.key`],
    }).action(async (did: string, flags: ClientFlags) => {
      const principal = parseDID(did, "principal");
      await withClient(
        { ...flags, intent: "write" },
        (client) => client.setDisabled(principal, disabled),
      );
    });
  add("disable", true, "keep a principal out of every space");
  add("enable", false, "let a principal's access apply again");

  clientVerb(group, "disabled", {
    summary: "list the principals who are disabled, as a service DID",
    examples: ["principal disabled --identity service.key"],
  }).action((flags: ClientFlags) =>
    withClient(
      { ...flags, intent: "read" },
      (client) =>
        printListing((page) => client.disabledPrincipals(page), {
          json: flags.json,
          lineOf: String,
        }),
    )
  );
}
