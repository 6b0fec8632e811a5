// Replicache's side of `bench:offline`. It has no URL to push to, and pulls only from the page's own server.
// The class behind `Replicache` is used, since only that can be told to persist now.
import type { WriteTransaction } from "replicache";
import { ReplicacheImpl } from "replicache/impl";
import { batches, idOf, item, runStep, type Steps } from "../offline/items.ts";

const mutators = {
  async add(transaction: WriteTransaction, values: ReturnType<typeof item>[]) {
    for (const value of values) await transaction.set(`items/${idOf(value.n)}`, value);
  },
};

const open = (name: string) =>
  new ReplicacheImpl({ name, mutators, pullInterval: null }, {
    enableScheduledPersist: false,
    enablePullAndPushInOpen: false,
  });

const steps: Steps = {
  async receive(name, count) {
    const replicache = open(name);
    await replicache.query((transaction) => transaction.isEmpty());
    replicache.pullURL = `${location.origin}/pull?count=${count}`;
    const start = performance.now();
    await replicache.pull({ now: true });
    const last = await replicache.query((transaction) =>
      transaction.has(`items/${idOf(count - 1)}`)
    );
    if (!last) throw new Error("The pull has not brought the items");
    const fetched = performance.now() - start;
    await replicache.persist();
    const all = performance.now() - start;
    await replicache.close();
    return { all, fetched };
  },

  async write(name, count) {
    const replicache = open(name);
    await replicache.query((transaction) => transaction.isEmpty());
    const values = batches(count).map((batch) => batch.map(item));
    const start = performance.now();
    await Promise.all(values.map((batch) => replicache.mutate.add(batch)));
    await replicache.persist();
    const time = performance.now() - start;
    await replicache.close();
    return time;
  },

  async firstScreen(name) {
    const replicache = open(name);
    await replicache.clientGroupID;
    const opened = performance.now();
    const items = await replicache.query((transaction) =>
      transaction.scan({ prefix: "items/", limit: 100 }).toArray()
    );
    const time = performance.now();
    if (items.length !== 100) throw new Error("The first screen was not kept");
    await replicache.close();
    return { all: time, opened };
  },
};

runStep(steps);
