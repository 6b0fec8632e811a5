import type { Command } from "commander";
import { parseLevel } from "../../../protocol/access/access_list.ts";
import { acceptance, type Invite, type InviteOptions } from "../../../protocol/access/invites.ts";
import { readSecret } from "../terminal/input.ts";
import { wholeNumber } from "../arguments/options.ts";
import { printResult } from "../terminal/output.ts";
import {
  type ClientFlags,
  clientVerb,
  spaceVerb,
  withClient,
  withSpace,
} from "../connection/session.ts";
import { timeOrDuration, timeText } from "../arguments/times.ts";

function lineOf({ id, level, used, uses, expires, accessUntil }: Invite): string {
  const end = accessUntil === undefined ? "" : `, access until ${timeText(accessUntil)}`;
  return `${id} ${level.padEnd(5)} ${used} of ${uses} used, expires ${timeText(expires)}${end}`;
}

export function addInviteVerbs(program: Command): void {
  const group = program.command("invite").description("share a space with whoever has a token");

  spaceVerb(group, "new [level]", {
    summary: "make an invite, by default for READ, and print its token",
    examples: ["invite new", "invite new write --uses 5 --expires 2d --access-until 4w"],
  })
    .option("--uses <n>", "how many people can accept it, by default 1", wholeNumber)
    .option("--expires <time>", "until when it can be accepted, by default 7d", timeOrDuration)
    .option("--access-until <time>", "when the access that it gives ends", timeOrDuration)
    .action(async (given: string | undefined, flags: ClientFlags & InviteOptions) => {
      const { uses, expires, accessUntil } = flags;
      const terms = { level: parseLevel(given ?? "READ"), uses, expires, accessUntil };
      const invite = await withSpace(
        { ...flags, intent: "write" },
        (space) => space.createInvite(terms),
      );
      printResult(invite, [invite.token], flags);
    });

  spaceVerb(group, "ls", {
    summary: "list the invites that can still be accepted",
    examples: ["invite ls"],
  }).action(async (flags: ClientFlags) => {
    const invites = await withSpace({ ...flags, intent: "read" }, (space) => space.invites());
    printResult(invites, invites.map(lineOf), flags);
  });

  spaceVerb(group, "withdraw <invite>", {
    summary: 'withdraw an invite, by its id or its token, or "-" for stdin',
    examples: ['invite withdraw "$ID"', "invite withdraw - < token.txt"],
  })
    .action(async (given: string, flags: ClientFlags) => {
      const invite = await readSecret(given);
      await withSpace({ ...flags, intent: "write" }, (space) => space.withdrawInvite(invite));
    });

  clientVerb(group, "accept <token>", {
    summary: 'join a space, and print its DID. With "-" the token comes from stdin',
    examples: ["invite accept - < token.txt"],
  }).action(async (given: string, flags: ClientFlags) => {
    const invite = await readSecret(given);
    acceptance(invite);
    const joined = await withClient(
      { ...flags, intent: "write" },
      (client) => client.acceptInvite(invite),
    );
    printResult(joined, [joined.space], flags);
  });
}
