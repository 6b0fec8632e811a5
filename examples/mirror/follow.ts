// Keeps a full-text index equal to a space and its descendants.
import { Buffer } from "node:buffer";
import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import process from "node:process";
import { AuthorizationError, CursorExpiredError, Identity, RuntimeClient } from "@postern/runtime";
import { SearchIndex } from "./search_index.ts";

const [file, url, space, keyFile] = process.argv.slice(2);
if (!keyFile) {
  console.error("Usage: node follow.ts INDEX_FILE SERVER_URL SPACE KEY_FILE");
  process.exit(2);
}

const { d: seed } = createPrivateKey(readFileSync(keyFile)).export({ format: "jwk" });
const identity = await Identity.fromSeed(Buffer.from(seed!, "base64url"));
const index = new SearchIndex(file, `${space} as ${identity.did}`);
const client = await RuntimeClient.connect({ url, identity });

// The feed itself outlasts lost connections, restarts and failovers.
while (true) {
  try {
    for await (const change of client.changes(space, { after: index.cursor })) index.apply(change);
  } catch (error) {
    // The tree was deleted, or this key no longer owns it.
    if (error instanceof AuthorizationError) index.clear();
    if (!(error instanceof CursorExpiredError)) throw error;
    console.error(error.message);
    index.startAgain();
  }
}
