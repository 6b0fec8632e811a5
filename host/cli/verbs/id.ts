import type { Command } from "commander";
import { credentialOf, withCredentials } from "../connection/credentials.ts";
import { badInput } from "../terminal/exit.ts";
import { createKeyFile } from "../connection/key_file.ts";
import { dataVerb, setting } from "../arguments/options.ts";
import { printResult } from "../terminal/output.ts";
import type { ClientFlags } from "../connection/session.ts";

export function addIdentityVerbs(program: Command): void {
  const id = program.command("id").description("make or show an identity");

  dataVerb(id, "new [file]", {
    summary: "write a new key file, and print its DID",
    examples: ["id new me.key"],
  })
    .addOption(setting("-i, --identity <file>", "the key file, if no argument names it"))
    .action(async (file: string | undefined, flags: ClientFlags) => {
      const path = file?.trim() ?? flags.identity;
      if (!path) throw badInput('Name the key file, as in "postern id new me.key"');
      const { did } = await createKeyFile(path);
      printResult({ did }, [did], flags);
    });

  withCredentials(dataVerb(id, "show [file]", {
    summary: "print the DID of a key file, or of a login's token",
    examples: ["id show me.key", "id show --token-file token.jwt"],
  })).action(async (file: string | undefined, flags: ClientFlags) => {
    const { did } = await credentialOf(file ? { identity: file.trim() } : flags, "");
    printResult({ did }, [did], flags);
  });
}
