// `deno task bench:lists`: a tracker's list screen over 200,000 issues, through the host, a worker, a
// socket and a server process with a SQLite file. Each file in rows/ exports a function that gets
// the `Site` and prints its rows.
import { Argument, Command } from "commander";
import { startSite } from "./site.ts";

const all = [...Deno.readDirSync(new URL("./rows/", import.meta.url))]
  .map(({ name }) => name.replace(/\.ts$/, "")).sort();

const command = new Command("deno task bench:lists")
  .addArgument(new Argument("[rows...]", "which to measure, by default all").choices(all))
  .option("--store <path>", "keep the store there, so that the next run has its indexes")
  .parse(Deno.args, { from: "user" });

await using site = await startSite(command.opts().store);
for (const name of command.args.length > 0 ? command.args : all) {
  await (await import(`./rows/${name}.ts`)).default(site);
}
