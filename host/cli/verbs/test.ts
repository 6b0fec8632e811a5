import { once } from "node:events";
import process from "node:process";
import type { Command } from "commander";
import { PosternError } from "../../../protocol/errors/errors.ts";
import { verb } from "../arguments/options.ts";

interface TestFlags {
  readonly filter?: string;
  readonly served?: boolean;
}

function denoArguments(paths: string[], { filter, served }: TestFlags): string[] {
  return [
    ...["test", "--allow-all"],
    ...filter === undefined ? [] : [`--filter=${filter}`],
    ...paths,
    ...served ? ["--", "--served"] : [],
  ];
}

/** Node takes a filter as a regular expression, and passes no arguments on to a test's process. */
function nodeArguments(paths: string[], { filter, served }: TestFlags): string[] {
  return [
    "--test",
    ...filter ? [`--test-name-pattern=${filter.replace(/[$()*+./?[\\\]^{|}]/g, "\\$&")}`] : [],
    ...served ? ['--import=data:text/javascript,process.argv.push("--served")'] : [],
    ...paths,
  ];
}

export function addTestVerb(program: Command): void {
  verb(program, "test [paths...]", {
    summary: "run pattern tests with deno test, under all permissions, or with node --test",
    examples: ["test", "test rooms.test.ts --filter revoke", "test --served"],
  })
    .option("--filter <text>", "only the tests whose names hold this")
    .option("--served", "have the test kit run the patterns in a serving runtime")
    .action(async (paths: string[], flags: TestFlags) => {
      const [runner, args] = process.versions.deno
        ? ["deno test", denoArguments(paths, flags)]
        : ["node --test", nodeArguments(paths, flags)];
      const { spawn } = await import("node:child_process");
      const [code, signal] = await once(
        spawn(process.execPath, args, { stdio: "inherit" }),
        "exit",
      );
      if (code === 0) return;
      throw new PosternError(`${runner} exited with code ${code ?? signal}`, { code: "test" });
    });
}
