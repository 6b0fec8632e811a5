import { assert, assertEquals, assertMatch } from "@std/assert";

/** Ends the background jobs that a failing example has left behind. */
const CLEAN_UP = `trap '[ $? = 0 ] || kill $(jobs -p)' EXIT\ntrap 'exit 1' TERM\n`;

/** Runs the `sh` blocks of a Markdown file in one shell, and checks each `#>` line. */
export async function assertPrints(
  file: string,
  { cwd, env }: { cwd: string; env: Record<string, string> },
): Promise<void> {
  const manual = await Deno.readTextFile(file);
  const script = [...manual.matchAll(/^```sh\n([^]*?)^```$/gm)].map(([, code]) => code).join("");
  const expected = [...script.matchAll(/^#> (.*)$/gm)].map(([, line]) => line);
  assert(expected.length > 0);

  const { code, stdout, stderr } = await new Deno.Command("bash", {
    args: ["-euo", "pipefail", "-c", CLEAN_UP + script],
    cwd,
    env: { ...env, NO_COLOR: "1", no_proxy: "127.0.0.1" },
    signal: AbortSignal.timeout(600_000),
  }).output();
  const [printed, complaints] = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes));
  assertEquals(code, 0, printed + complaints);
  const lines = printed.split("\n").filter((line) => line !== "");
  assertEquals(lines.length, expected.length, printed + complaints);
  // An ellipsis is any text.
  const patterns = expected.map((line) => line.split("…").map(RegExp.escape).join(".*"));
  lines.forEach((line, i) => assertMatch(line, new RegExp(`^${patterns[i]}$`)));
}
