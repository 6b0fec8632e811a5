import type { Command } from "commander";
import { type Level, parseLevel } from "../../../protocol/access/access_list.ts";
import { badInput } from "../terminal/exit.ts";
import { assignments } from "../arguments/options.ts";
import { printResult } from "../terminal/output.ts";
import {
  type ClientFlags,
  clientVerb,
  spaceVerb,
  withClient,
  withSpace,
} from "../connection/session.ts";

export function addSpaceVerbs(program: Command): void {
  const group = program.command("space").description("list, create, delete or recover spaces");

  clientVerb(group, "ls", {
    summary: "list the spaces that name you, with your level",
    examples: ["space ls"],
  }).action(async (flags: ClientFlags) => {
    const spaces = await withClient(
      { ...flags, intent: "read" },
      (client) => client.spaces().get(),
    );
    printResult(spaces, spaces.map(({ space, level }) => `${level.padEnd(5)} ${space}`), flags);
  });

  clientVerb(group, "create", {
    summary: "create a space that you own, and print its DID",
    examples: ["space create", `space create --grant "$BOB=write" --grant '*=read'`],
  })
    .option("--grant <did=level>", "a first member; repeatable", assignments(parseLevel))
    .action(async (flags: ClientFlags & { grant?: Record<string, Level> }) => {
      const space = await withClient(
        { ...flags, intent: "write" },
        (client) => client.createSpace({ grants: flags.grant }),
      );
      printResult({ space }, [space], flags);
    });

  spaceVerb(group, "delete", {
    summary: "erase a space and all that it holds",
    examples: ['space delete --space "$OLD" --yes'],
  })
    .option("--yes", "confirm, since it can't be undone")
    .action(async (flags: ClientFlags & { yes?: boolean }) => {
      if (!flags.yes) throw badInput("Deleting a space can't be undone: add --yes to go ahead");
      await withSpace({ ...flags, intent: "write" }, (controller) => controller.deleteSpace());
    });

  spaceVerb(group, "recover <owner>", {
    summary: "as a service DID, give a deleted space an owner",
    examples: ['space recover "$ALICE" --space "$OLD" --identity admin.key'],
  }).action(async (owner: string, flags: ClientFlags) => {
    await withSpace({ ...flags, intent: "write" }, (controller) => controller.recoverSpace(owner));
  });
}
