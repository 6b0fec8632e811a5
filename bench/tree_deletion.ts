// `deno run -A bench/tree_deletion.ts sqlite|postgres [projects] [members]`: deletes an organisation, and
// reports how long that takes to be answered and to be finished, and how long a bystander's writes wait.
import { type DID, Identity, principalOf, RuntimeClient } from "../mod.ts";
import { startPostgres } from "../scripts/postgres.ts";
import { serverProcess, tempFolder } from "../tests/support/process.ts";

const [kind = "sqlite", ...sizes] = Deno.args;
const [projects = 5_000, members = 10_000] = sizes.map(Number);
const MAX_WRITES = 1_000_000;

using folder = tempFolder();
await using postgres = kind === "postgres" ? await startPostgres() : undefined;
const store = await postgres?.newDatabase() ?? `${folder.path}/store.db`;
await using server = await serverProcess(["--port", "0", "--store", store]);
const connect = async () =>
  RuntimeClient.connect({ url: server.url, identity: await Identity.generate() });
await using admin = await connect();
await using bystander = await connect();

const people = Array.from({ length: members }, (_, i) => principalOf("https://id.example", `${i}`));
const org = await admin.createSpace({
  grants: Object.fromEntries([...people, bystander.principal].map((did) => [did, "READ"])),
});
const grants = { [`group:${await admin.createSpace({ parent: org })}`]: "WRITE" } as const;
for (let left = projects; left > 0; left -= 500) {
  const create = (): Promise<DID> => admin.createSpace({ parent: org, grants });
  await Promise.all(Array.from({ length: Math.min(left, 500) }, create));
}

// The root is the last to go, and it then leaves the bystander's list.
const counter = bystander.cell(await bystander.createSpace(), "n");
await bystander.spaces().get();
let isGone = false;
const stop = bystander.spaces().subscribe((state) => {
  isGone = state.status === "ready" && !state.value.some(({ space }) => space === org);
});
await Promise.all([admin.synced(org), counter.increment()]);

const started = performance.now();
const answered = admin.deleteSpace(org).then(() => performance.now() - started);
const waits: number[] = [];
while (!isGone && waits.length < MAX_WRITES) {
  const sent = performance.now();
  await counter.increment();
  waits.push(performance.now() - sent);
}
const finished = performance.now() - started;
stop();
waits.sort((a, b) => a - b);
console.log({
  kind,
  "answered, ms": Math.round(await answered),
  "finished, ms": Math.round(finished),
  "bystander's writes": waits.length,
  "longest wait, ms": Math.round(waits.at(-1)!),
});
