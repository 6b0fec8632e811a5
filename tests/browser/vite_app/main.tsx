import { RuntimeClient } from "@postern/runtime";
import { browserIdentity } from "@postern/runtime/dom";
import * as postern from "@postern/runtime/react";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import type { Counter } from "./counter.ts";
import { Person, Plan, Sharing } from "./sharing.tsx";
import { Tasks } from "./tasks.tsx";

const query = new URLSearchParams(location.search);
const [url, space] = [query.get("url")!, query.get("space")!];
const identity = await browserIdentity();
const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
const client = await RuntimeClient.connect({ url, identity, worker });
await client.createPiece<typeof Counter>(client.principal, "counter", { id: "root" });
// Postern's own worker must come through the bundler too.
await (await RuntimeClient.connect({ url, identity })).close();

function Note() {
  const [note, cell] = postern.useCell<string>(space, "note");
  const members = Object.keys(postern.useSpaceMembers(space)?.principals ?? {});
  const counter = postern.usePiece<typeof Counter>(client.principal);
  const count = postern.useLive(counter.outputs.n);
  const [page, laps, moreLaps] = postern.useQuery(counter.collections.laps, { limit: 1 });
  return (
    <>
      <p>
        {page.status === "ready" && `Laps: [${page.value.items.map(({ value }) => value.name)}]`}
      </p>
      <button type="button" onClick={() => laps.add({})}>New lap</button>
      <button type="button" onClick={moreLaps}>More laps</button>
      <p>
        {`${postern.useConnection().status}, ${
          postern.useSpaceAccess(space)
        }, ${members.length} members`}
      </p>
      <p>{`Device ${postern.useDevice().status}, ${postern.useFailedWrites().length} failed`}</p>
      <p>{note.status === "ready" ? note.value : note.status}</p>
      <button type="button" onClick={() => cell.update((text) => `${text}, signed`)}>Sign</button>
      <button type="button" onClick={() => counter.handlers.add()}>
        {count.status === "ready" && `Count ${count.value.toFixed()}`}
      </button>
    </>
  );
}

createRoot(document.querySelector("main")!).render(
  <StrictMode>
    <postern.PosternProvider client={client}>
      <p id="me">{client.principal}</p>
      <postern.AccessBoundary space={space}>
        <Note />
      </postern.AccessBoundary>
      <Sharing space={space} />
      <Person space={space} did="did:example:carol" />
      <Tasks space={space} />
      <Plan />
    </postern.PosternProvider>
  </StrictMode>,
);
