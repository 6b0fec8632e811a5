import type { Command } from "commander";
import { type AccessList, type Entry, parseGrant } from "../../../protocol/access/access_list.ts";
import {
  type Grantee,
  groupKey,
  isNamed,
  notAPrincipal,
  parseGrantee,
  parsePrincipal,
  parseRevoked,
} from "../../../protocol/access/grantees.ts";
import type { HistoryOptions } from "../../../protocol/access/history.ts";
import { accessListName, idOf } from "../../../protocol/document/document_name.ts";
import { isDenial } from "../../../protocol/errors/errors.ts";
import { intendedDID } from "../../../protocol/identity/did.ts";
import { isChildDID } from "../../../protocol/identity/space_did.ts";
import type { PiecesController } from "../../controller/controller.ts";
import { wholeNumber, word } from "../arguments/options.ts";
import { explanationLines, memberLines, recordLine } from "./access_lines.ts";
import { printResult, say } from "../terminal/output.ts";
import { type ClientFlags, spaceVerb, withSpace } from "../connection/session.ts";
import { timeOrDuration } from "../arguments/times.ts";

/** What the list says of a grantee: a level, a mark or nothing. It refuses a group's DID without `group:`. */
async function entryOf(controller: PiecesController, grantee: Grantee): Promise<Entry | undefined> {
  const list = await controller.read(idOf(accessListName(controller.space))) as AccessList ?? {};
  const entry = list[grantee] ?? list[intendedDID(grantee) ?? grantee];
  if (!entry && isNamed(grantee) && list[groupKey(grantee)]) throw notAPrincipal(grantee);
  return entry;
}

/** Revokes, and returns whether the list has changed. One whom it does not name may get a mark. */
async function revoke(controller: PiecesController, grantee: Grantee): Promise<boolean> {
  const before = await entryOf(controller, grantee);
  await controller.revoke(grantee);
  if (before) return before !== "NONE";
  // Whoever has just left can't read the list any more.
  return await entryOf(controller, grantee).then(
    Boolean,
    (error) => isDenial(error) || Promise.reject(error),
  );
}

/** A grant does not lift a mark in an ancestor. It has been made, so a failure to ask is no error. */
async function sayIfRevokedAbove(controller: PiecesController, grantee: Grantee): Promise<void> {
  if (!isChildDID(controller.space) || !isNamed(grantee)) return;
  const explanation = await controller.explainAccess(grantee).catch(() => undefined);
  if (explanation?.reason !== "revoked") return;
  const where = explanation.entries[0]?.space ?? "an ancestor";
  say(`The grant has no effect while ${grantee} is revoked in ${where}: clear or grant them there`);
}

export function addAccessVerbs(program: Command): void {
  const acl = program.command("acl").description("show or change who may use a space");

  spaceVerb(acl, "ls", {
    summary: "list the members and groups",
    examples: ["acl ls", "acl ls --json"],
  })
    .action(async (flags: ClientFlags) => {
      const members = await withSpace({ ...flags, intent: "read" }, (space) => space.members());
      printResult(members, memberLines(members), flags);
    });

  spaceVerb(acl, "set <did> <level>", {
    summary:
      "give a principal or group:SPACE READ, WRITE or OWNER, or '*' (everyone else) READ or WRITE",
    examples: ['acl set "$BOB" write', 'acl set "group:$TEAM" read', "acl set '*' read --until 7d"],
  })
    .option("--until <time>", "when it ends: an ISO 8601 time, or a duration", timeOrDuration)
    .action(async (did: string, given: string, flags: ClientFlags & { until?: number }) => {
      const [grantee, level] = parseGrant(did, given, { until: flags.until });
      await withSpace(
        { ...flags, intent: "write" },
        async (space) => {
          await space.grant(grantee, level!, { until: flags.until });
          await sayIfRevokedAbove(space, grantee);
        },
      );
    });

  spaceVerb(acl, "remove <did>", {
    summary: "revoke a principal here and in all descendants, or take a group off the list",
    examples: ['acl remove "$BOB"', 'acl remove "group:$TEAM"'],
  }).action(async (did: string, flags: ClientFlags) => {
    const grantee = parseRevoked(did);
    const changed = await withSpace(
      { ...flags, intent: "write" },
      (space) => revoke(space, grantee),
    );
    if (!changed) say(`Nothing changed: the access list gave ${grantee} no access`);
  });

  spaceVerb(acl, "clear <did>", {
    summary: "remove an entry or the mark of a revoke, so that groups and '*' decide again",
    examples: ['acl clear "$BOB"'],
  }).action(async (did: string, flags: ClientFlags) => {
    const grantee = parseRevoked(did);
    await withSpace({ ...flags, intent: "write" }, async (space) => {
      const before = await entryOf(space, grantee);
      await space.clearAccess(grantee);
      if (!before) say(`Nothing changed: the access list has no entry for ${grantee}`);
    });
  });

  spaceVerb(acl, "explain [did]", {
    summary: "show a principal's level, by default yours, and as an OWNER what decides it",
    examples: ['acl explain "$BOB"', "acl explain --json"],
  }).action(async (did: string | undefined, flags: ClientFlags) => {
    const principal = did === undefined ? undefined : parsePrincipal(did);
    const explanation = await withSpace(
      { ...flags, intent: "read" },
      (space) => space.explainAccess(principal),
    );
    printResult(explanation, explanationLines(explanation), flags);
  });

  spaceVerb(acl, "history", {
    summary: "show who granted or revoked what, newest first",
    examples: ["acl history", 'acl history --principal "$BOB"', "acl history --limit 1000 --json"],
  })
    .option("--principal <did>", "only one principal's or group's, here and in all descendants")
    .option("--limit <n>", "how many records, by default 50", wholeNumber)
    .option("--after <next>", "go on from an earlier page", word)
    .action(async (flags: ClientFlags & HistoryOptions) => {
      const { limit, after } = flags;
      const principal = flags.principal === undefined ? undefined : parseGrantee(flags.principal);
      const page = await withSpace(
        { ...flags, intent: "read" },
        (space) => space.accessHistory({ limit, after, principal }),
      );
      printResult(page, page.items.map(recordLine), flags);
      if (page.next && !flags.json) say(`For older records, add --after ${page.next}`);
    });
}
