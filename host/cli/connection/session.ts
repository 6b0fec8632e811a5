// What the verbs that talk to a server share: their options, and the opening of a space.
import type { Command } from "commander";
import { type DID, parseDID } from "../../../protocol/identity/did.ts";
import type { PatternType } from "../../../protocol/pieces/pieces.ts";
import { PiecesController } from "../../controller/controller.ts";
import type { LinkOptions } from "../../../worker/open_storage.ts";
import { type CredentialFlags, credentialOf, withCredentials } from "./credentials.ts";
import { badInput } from "../terminal/exit.ts";
import { type Intent, LinkMonitor } from "./connection_monitor.ts";
import { dataVerb, setting, type VerbHelp, word } from "../arguments/options.ts";

const DEFAULT_URL = "http://127.0.0.1:8787";

export interface ClientFlags extends CredentialFlags {
  readonly url?: string;
  readonly space?: string;
  readonly json?: boolean;
}

/** Adds a verb that takes `--url`, `--identity`, `--token-file` and `--json`. */
export function clientVerb(parent: Command, usage: string, help: VerbHelp): Command {
  return withCredentials(dataVerb(parent, usage, help))
    .addOption(setting("-u, --url <url>", `the server, by default ${DEFAULT_URL}`));
}

/** Adds a verb that also takes `--space`. */
export function spaceVerb(parent: Command, usage: string, help: VerbHelp): Command {
  return clientVerb(parent, usage, help)
    .addOption(setting("-s, --space <did>", 'the space, or "home" for your own'));
}

/** Gives `job` what it needs to connect, and ends it early if the server proves unreachable. */
export async function withServer<T>(
  flags: ClientFlags & { intent: Intent },
  job: (link: LinkOptions) => Promise<T>,
): Promise<T> {
  const url = flags.url || DEFAULT_URL;
  const identity = await credentialOf(flags, url);
  const monitor = new LinkMonitor(url, flags.intent);
  try {
    const link = { url, identity, onStatus: monitor.onStatus, signal: monitor.signal };
    return await Promise.race([monitor.lost, job(link)]);
  } finally {
    monitor.stop();
  }
}

/** The DID of the space that the flags name. */
export function spaceOf({ space }: ClientFlags, { identity }: LinkOptions): DID {
  if (!space) throw badInput('Name a space with --space or POSTERN_SPACE: a DID, or "home"');
  return word(space) === "home" ? identity.did : parseDID(space, "space");
}

/** Opens the space, which throws its denial, runs `job` on it, and disconnects. */
export function withSpace<T>(
  flags: ClientFlags & { intent: Intent; loaded?: readonly PatternType[] },
  job: (controller: PiecesController) => Promise<T>,
): Promise<T> {
  return withServer(flags, async (link) => {
    const space = spaceOf(flags, link);
    const controller = await PiecesController.initialize({
      ...link,
      space,
      patterns: flags.loaded,
    });
    link.signal!.addEventListener("abort", () => controller.close());
    return await job(controller);
  });
}
