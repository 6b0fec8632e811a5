// Prints the milliseconds from `connect` to a cell's first value.
import { Identity, RuntimeClient } from "../../mod.ts";

const [url, space] = Deno.args;
const identity = await Identity.generate();
const start = performance.now();
await using client = await RuntimeClient.connect({ url, identity });
if (await client.cell(space, "note").get() === undefined) throw new Error("The note is absent");
console.log(performance.now() - start);
