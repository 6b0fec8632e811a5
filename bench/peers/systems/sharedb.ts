import { once } from "node:events";
import sharedb from "sharedb/lib/client/index.js";
import { type Client, sampleDocument, type System, type User } from "../system.ts";
import { times } from "../workloads/measure.ts";
import { dial, newId, RETRY_MS } from "./peer_support.ts";

type Done = (error?: Error) => void;

/** The part of a ShareDB document that is used here. ShareDB ships no types. */
interface Doc {
  readonly data: { n: number };
  create(data: unknown, done: Done): void;
  subscribe(done: Done): void;
  submitOp(op: unknown, done: Done): void;
  on(event: "op", listener: () => void): void;
}

/** Starts `act` on each document, and resolves when the server has answered for all. */
function answered(docs: readonly Doc[], act: (doc: Doc, done: Done) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    let left = docs.length;
    const done: Done = (error) => error ? reject(error) : --left || resolve();
    if (left === 0) resolve();
    for (const doc of docs) act(doc, done);
  });
}

async function connect(url: string, user: User): Promise<Client> {
  const connection = new sharedb.Connection(dial(url, user));
  const docOf = (id: string): Doc => connection.get("docs", id);
  const watched: Doc[] = [];
  let [closed, wasUp] = [false, false];

  // ShareDB leaves redialing to the app. Given a new socket, it resubscribes in bulk by itself.
  const redial = () => closed || connection.bindToSocket(dial(url, user));
  connection.on("connected", () => wasUp = true);
  connection.on("disconnected", () => {
    if (wasUp) redial();
    else setTimeout(redial, RETRY_MS);
    wasUp = false;
  });
  await once(connection, "connected");

  const subscribe = (docs: Doc[]) => answered(docs, (doc, done) => doc.subscribe(done));
  const create = async (count: number) => {
    const ids = times(count, newId);
    await answered(ids.map(docOf), (doc, done) => doc.create(sampleDocument(), done));
    return ids;
  };
  return {
    create,
    createTogether: create,
    async watch(ids, changed) {
      const docs = ids.map(docOf);
      watched.push(...docs);
      connection.startBulk();
      const loaded = subscribe(docs);
      connection.endBulk();
      await loaded;
      if (changed) docs.forEach((doc) => doc.on("op", () => changed(doc.data.n)));
    },
    write: (id, n) =>
      answered(
        [docOf(id)],
        (doc, done) => doc.submitOp([{ p: ["n"], od: doc.data.n, oi: n }], done),
      ),
    // The resubscription is in flight by then, so this joins it and sends nothing.
    reconnected: () =>
      new Promise((resolve) => connection.once("connected", () => resolve(subscribe(watched)))),
    close() {
      closed = true;
      return Promise.resolve(connection.close());
    },
  };
}

export const system: System = { name: "ShareDB", connect };
