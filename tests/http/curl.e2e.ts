import { assert, assertEquals, assertMatch } from "@std/assert";
import { dirname } from "node:path";
import { ROOT, serverProcess } from "../support/process.ts";

/** What a `#>` line of the manual stands for. An ellipsis is any text. */
function patternOf(line: string): RegExp {
  return new RegExp(`^${line.split("…").map(RegExp.escape).join(".+")}$`);
}

Deno.test("the shell examples in the HTTP manual print what it says they print", async () => {
  const manual = await Deno.readTextFile(`${ROOT}docs/http.md`);
  const script = [...manual.matchAll(/^```sh\n([^]*?)^```$/gm)].map(([, code]) => code).join("");
  const expected = [...script.matchAll(/^#> (.*)$/gm)].map(([, line]) => line);
  assert(expected.length > 0);

  await using server = await serverProcess(["--port", "0", "--store", ":memory:"]);
  const { code, stdout, stderr } = await new Deno.Command("bash", {
    args: ["-euo", "pipefail", "-c", script],
    cwd: ROOT,
    env: {
      URL: server.url,
      PATH: `${dirname(Deno.execPath())}:${Deno.env.get("PATH")}`,
      no_proxy: "127.0.0.1",
    },
  }).output();
  const [printed, complaints] = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes));
  assertEquals(code, 0, printed + complaints);
  const lines = printed.split(/\r?\n/).filter((line) => line !== "");
  assertEquals(lines.length, expected.length, printed + complaints);
  lines.forEach((line, i) => assertMatch(line, patternOf(expected[i])));
});
