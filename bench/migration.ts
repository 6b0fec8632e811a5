// How fast `postern schema migrate` is, what a bystander waits meanwhile, and that it outlasts SIGKILL.
// Usage: deno task bench:migration [speed|kill] [plain|unserved|served] [ITEMS]
import {
  killAndResume,
  MODES,
  reportOf,
  type Rig,
  startRig,
} from "../tests/versions/migration_rig.ts";

const chosen = <T extends string>(all: readonly T[]) => {
  const named = all.filter((name) => Deno.args.includes(name));
  return named.length > 0 ? named : all;
};
const count = Number(Deno.args.find((argument) => /^\d+$/.test(argument)) ?? 200_000);

/** Times a whole run of the command, while another principal writes to their home every 10 ms. */
async function timeRun(rig: Rig): Promise<string> {
  const note = rig.other.cell<number>(rig.other.principal, "note");
  await note.set(0);
  const waits: number[] = [];
  const began = performance.now();
  await using command = rig.migrate();
  let seconds: number | undefined;
  command.ended.then(() => seconds = (performance.now() - began) / 1_000);
  while (seconds === undefined) {
    const sent = performance.now();
    await note.increment();
    waits.push(performance.now() - sent);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  const { migrated } = await reportOf(command);
  waits.sort((a, b) => a - b);
  const [p50, p99] = [0.5, 0.99].map((share) => waits[Math.floor(share * waits.length)].toFixed(1));
  return `${migrated} migrated in ${seconds.toFixed(1)} s, ${Math.round(migrated / seconds)} a ` +
    `second; a bystander's write: p50 ${p50} ms, p99 ${p99} ms, max ${waits.at(-1)!.toFixed(0)} ms`;
}

for (const part of chosen(["speed", "kill"])) {
  for (const mode of chosen(MODES)) {
    await using rig = await startRig(mode, count);
    if (part === "kill") {
      console.log(`${mode}: all ${count} items are right, with ${await killAndResume(rig)} edits`);
    } else {for (const run of ["first", "second"]) {
        console.log(`${mode}, ${run}: ${await timeRun(rig)}`);
      }}
  }
}
