// Edits a text and prints its space, for `postern text` to read. Its argument is the server's URL.
import process from "node:process";
import { Identity, RuntimeClient } from "@postern/runtime";
import { bindText } from "@postern/runtime/yjs";

const identity = await Identity.generate();
const client = await RuntimeClient.connect({ url: process.argv[2], identity });
const space = await client.createSpace({ grants: { "*": "READ" } });
const { doc } = await bindText(client, space, "note").get();
for (const word of ["two", " short", "\nlines"]) doc.getText().insert(doc.getText().length, word);
await client.close();
console.log(space);
