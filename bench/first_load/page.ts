// A small page that uses cells: it makes a key, connects, shows a document and edits it.
import { Identity, RuntimeClient } from "../../mod.ts";

const settings = new URLSearchParams(location.search);
const worker = new Worker("/worker/main.js", { type: "module" });
const identity = await Identity.generate();
const client = await RuntimeClient.connect({ url: settings.get("url")!, identity, worker });
const note = client.cell<string>(settings.get("space")!, "note");
const input = document.body.appendChild(document.createElement("input"));
note.subscribe(({ value }) => input.value = value ?? "");
input.oninput = () => note.set(input.value);
