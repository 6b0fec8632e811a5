// A page that a test drives through the globals below. With `?driver=`, it fetches its steps from there.
import { deleteDB, openDB } from "idb";
import { type ConnectOptions, RuntimeClient } from "@postern/runtime";
import { browserIdentity } from "@postern/runtime/dom";
import { firstState } from "../../../host/live/live.ts";
import { openPlatform } from "../../../storage/device/lifecycle/open_platform.ts";
import { runStoreCase } from "../../offline/store_suite.ts";

const server = fetch("server.json").then((response) => response.json());

async function connect(options?: Partial<ConnectOptions>): Promise<string> {
  const { url } = await server;
  const worker = new Worker("worker.js", { type: "module" });
  const identity = options?.token ? undefined : await browserIdentity();
  const backoff = { max: 50 };
  const client = await RuntimeClient.connect({ url, identity, worker, backoff, ...options });
  Object.assign(globalThis, { client });
  return client.principal;
}

/** The names of the clients' databases. */
async function databases(): Promise<string[]> {
  return (await indexedDB.databases()).map(({ name }) => name!).filter((name) =>
    name !== "postern"
  );
}

/** Every key and value in them, as text. */
async function stored(): Promise<string> {
  const parts: unknown[] = [];
  for (const name of await databases()) {
    const db = await openDB(name);
    for (const store of db.objectStoreNames) {
      parts.push(await db.getAllKeys(store), await db.getAll(store));
    }
    db.close();
  }
  const asText = (part: unknown) =>
    part instanceof Uint8Array ? new TextDecoder().decode(part) : part;
  return parts.flat().map(asText).join("\n");
}

Object.assign(globalThis, {
  connect,
  databases,
  stored,
  openDB,
  deleteDB,
  until: firstState,
  storeCase: (name: string) =>
    runStoreCase(name, () => openPlatform({ url: location.href, owner: name })),
});

const driver = new URLSearchParams(location.search).get("driver");
for (let result = {}; driver;) {
  const step = await (await fetch(driver, { method: "POST", body: JSON.stringify(result) })).text();
  result = await Promise.try(() => (0, eval)(step))
    .then((value) => ({ value }), (error) => ({ error: `${error}` }));
}
