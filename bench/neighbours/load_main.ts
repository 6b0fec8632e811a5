// The process of one load. It prints a line when it is prepared, starts at a line on its input, and
// prints how it ended. It keeps its connections until its input closes.
import { LimitError } from "../../mod.ts";
import { LOADS } from "./loads.ts";

const input = Deno.stdin.readable.getReader();
const started = input.read();
started.then(() => input.read()).then(() => Deno.exit());

try {
  const run = await LOADS[Deno.args[0]].prepare(JSON.parse(Deno.env.get("SITE")!));
  console.log("prepared");
  await started;
  await run();
  console.log("result");
} catch (error) {
  console.log(
    error instanceof LimitError ? `LimitError (${error.code})` : `${error}`.split("\n")[0],
  );
}
