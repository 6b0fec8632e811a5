import type { Command } from "commander";
import { parseGrantee, parseLevel } from "../../../protocol/access/access_list.ts";
import type { AccessRecord, HistoryOptions } from "../../../protocol/access/history.ts";
import { wholeNumber, word } from "../arguments/options.ts";
import { printResult, say } from "../terminal/output.ts";
import { type ClientFlags, spaceVerb, withSpace } from "../connection/session.ts";
import { timeOrDuration, timeText } from "../arguments/times.ts";

function lineOf({ at, level, principal, until, cause, by }: AccessRecord): string {
  return [
    at === undefined ? "-" : timeText(at),
    (level ?? "none").padEnd(5),
    principal,
    until !== undefined && `until ${timeText(until)}`,
    by ? `(${cause} by ${by})` : `(${cause})`,
  ].filter(Boolean).join(" ");
}

export function addAccessVerbs(program: Command): void {
  const acl = program.command("acl").description("show or change who may use a space");

  spaceVerb(acl, "ls", { summary: "list the members", examples: ["acl ls", "acl ls --json"] })
    .action(async (flags: ClientFlags) => {
      const members = await withSpace({ ...flags, intent: "read" }, (space) => space.members());
      const entries = Object.entries(members.principals);
      if (members.anyone) entries.push(["*", members.anyone]);
      printResult(members, entries.map(([did, level]) => `${level.padEnd(5)} ${did}`), flags);
    });

  spaceVerb(acl, "set <did> <level>", {
    summary: "give a principal, or '*' for everyone else, READ, WRITE or OWNER",
    examples: ['acl set "$BOB" write', "acl set '*' read --until 7d"],
  })
    .option("--until <time>", "when it ends: an ISO 8601 time, or a duration", timeOrDuration)
    .action(async (did: string, given: string, flags: ClientFlags & { until?: number }) => {
      const [grantee, level] = [parseGrantee(did), parseLevel(given)];
      await withSpace(
        { ...flags, intent: "write" },
        (space) => space.grant(grantee, level, { until: flags.until }),
      );
    });

  spaceVerb(acl, "remove <did>", {
    summary: "revoke a principal's access",
    examples: ['acl remove "$BOB"'],
  }).action(async (did: string, flags: ClientFlags) => {
    const grantee = parseGrantee(did);
    await withSpace({ ...flags, intent: "write" }, (space) => space.revoke(grantee));
  });

  spaceVerb(acl, "history", {
    summary: "show who granted or revoked what, newest first",
    examples: ["acl history", "acl history --limit 1000 --json"],
  })
    .option("--limit <n>", "how many records, by default 50", wholeNumber)
    .option("--after <next>", "go on from an earlier page", word)
    .action(async (flags: ClientFlags & HistoryOptions) => {
      const { limit, after } = flags;
      const page = await withSpace(
        { ...flags, intent: "read" },
        (space) => space.accessHistory({ limit, after }),
      );
      printResult(page, page.items.map(lineOf), flags);
      if (page.next && !flags.json) say(`For older records, add --after ${page.next}`);
    });
}
