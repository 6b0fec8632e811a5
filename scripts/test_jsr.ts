// `deno task test:jsr` runs the tests on the real `@std` packages in place of `tests/support/std/`.
import config from "../deno.json" with { type: "json" };

const imports = Object.entries(config.imports).map(([name, target]) => [
  name,
  name.startsWith("@std/") ? name.replace(/^@std\/\w+/, "jsr:$&@^1") : target,
]);
const path = "deno.jsr.json";
await Deno.writeTextFile(path, JSON.stringify({ ...config, imports: Object.fromEntries(imports) }));
const args = ["test", "-A", "--parallel", "--no-lock", "--config", path, "tests/", ...Deno.args];
const { code } = await new Deno.Command(Deno.execPath(), { args }).spawn().status;
await Deno.remove(path);
Deno.exit(code);
