import type { Command } from "commander";
import { parseGrant } from "../../../protocol/access/access_list.ts";
import { parseRevoked } from "../../../protocol/access/grantees.ts";
import type { AccessRecord, HistoryOptions } from "../../../protocol/access/history.ts";
import { intendedDID } from "../../../protocol/identity/did.ts";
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
    summary: "give a principal READ, WRITE or OWNER, or '*' (everyone else) READ or WRITE",
    examples: ['acl set "$BOB" write', "acl set '*' read --until 7d"],
  })
    .option("--until <time>", "when it ends: an ISO 8601 time, or a duration", timeOrDuration)
    .action(async (did: string, given: string, flags: ClientFlags & { until?: number }) => {
      const [grantee, level] = parseGrant(did, given, { until: flags.until });
      await withSpace(
        { ...flags, intent: "write" },
        (space) => space.grant(grantee, level!, { until: flags.until }),
      );
    });

  spaceVerb(acl, "remove <did>", {
    summary: "revoke a principal's access",
    examples: ['acl remove "$BOB"'],
  }).action(async (did: string, flags: ClientFlags) => {
    const grantee = parseRevoked(did);
    const changed = await withSpace({ ...flags, intent: "write" }, async (space) => {
      const { principals } = await space.members();
      if (Object.hasOwn(principals, intendedDID(grantee) ?? grantee)) {
        return await space.revoke(grantee).then(() => true);
      }
      // A revoke can also bar someone who is not listed. The history shows whether it did anything.
      const latest = async () => JSON.stringify((await space.accessHistory({ limit: 1 })).items);
      const before = await latest();
      await space.revoke(grantee);
      return before !== await latest();
    });
    if (!changed) say(`Nothing changed: the access list gave ${grantee} no access`);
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
