import type { Command } from "commander";
import { PosternError } from "../../../protocol/errors/errors.ts";
import { verb } from "../arguments/options.ts";

export function addTestVerb(program: Command): void {
  verb(program, "test [paths...]", {
    summary: "run pattern tests with deno test, under all permissions",
    examples: ["test", "test rooms.test.ts --filter revoke", "test --served"],
  })
    .option("--filter <text>", "only the tests whose names hold this")
    .option("--served", "have the test kit run the patterns in a serving runtime")
    .action(async (paths: string[], { filter, served }: { filter?: string; served?: boolean }) => {
      const args = [
        ...["test", "--allow-all"],
        ...filter === undefined ? [] : [`--filter=${filter}`],
        ...paths,
        ...served ? ["--", "--served"] : [],
      ];
      const { success, code } = await new Deno.Command(Deno.execPath(), { args }).spawn().status;
      if (!success) throw new PosternError(`deno test exited with code ${code}`, { code: "test" });
    });
}
