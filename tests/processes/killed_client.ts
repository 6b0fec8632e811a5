// `killed_client.ts URL FILE SPACE NAME` adds to a log until it is killed, and prints each entry that is persisted.
import { keyOf } from "../../host/testing/keys.ts";
import { RuntimeClient } from "../../mod.ts";

const [url, persist, space, name] = Deno.args;
const identity = await keyOf("killed client");
console.log("starting");
const client = await RuntimeClient.connect({ url, identity, persist, backoff: { max: 50 } });
const log = client.cell<string[]>(space, "log");
for (let i = 0; i < 200; i++) {
  log.push(`${name} ${i}`);
  await client.persisted();
  console.log(`${name} ${i}`);
  await new Promise((resolve) => setTimeout(resolve, Math.random() * 20));
}
await client.close();
