// A small page that uses cells: it makes a key, connects, shows a document and edits it.
import { Identity, RuntimeClient } from "../../mod.ts";

const settings = new URLSearchParams(location.search);
const identity = await Identity.generate();
performance.mark("start");
const worker = new Worker("/worker/main.js", { type: "module" });
const client = await RuntimeClient.connect({ url: settings.get("url")!, identity, worker });

const note = client.cell<string>(settings.get("space")!, "note");
const input = document.body.appendChild(document.createElement("input"));
input.oninput = () => note.set(input.value);
note.subscribe((state) => {
  if (state.status !== "ready") return;
  input.value = state.value;
  performance.measure("first value", "start");
});
