// `persist.js URL FILE write|read`: a client that keeps a file. `write` stays until it is killed.
import process from "node:process";
import { Identity, RuntimeClient } from "@postern/runtime";

const [url, persist, job] = process.argv.slice(2);
const identity = await Identity.fromSeed(new Uint8Array(32).fill(7));
const client = await RuntimeClient.connect({ url, identity, persist, backoff: { max: 100 } });
const list = client.cell(client.principal, "list");
if (job === "write") {
  list.set([]);
  list.push("kept");
  await client.persisted();
  console.log("persisted");
} else {
  console.log("others", client.device.state.otherWrites);
  await new Promise((resolve) =>
    client.device.subscribe((it) => it.otherWrites === 0 && resolve())
  );
  console.log(JSON.stringify(await list.get()));
  await client.close();
}
