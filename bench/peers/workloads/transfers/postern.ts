import { type DID, Identity, RuntimeClient } from "../../../../mod.ts";
import { time, times } from "../measure.ts";
import type { Workload } from "../shared.ts";
import {
  ACCOUNTS,
  checkBooks,
  CLIENTS,
  IN_FLIGHT,
  type Keys,
  OPENING_BALANCE,
  picker,
} from "./accounts.ts";
import { Account, type Bank, move, type Transfer } from "./bank.ts";

/** The environment of a server that runs the bank's handler. */
export const SERVES_BANK = { env: { PATTERNS: import.meta.resolve("./bank.ts") } };

/** The load runs for so many periods of `PERIOD` milliseconds, of which the first are not counted. */
const [PERIODS, WARM_UP, PERIOD] = [12, 6, 500];
const PAGE = 1_000;

type Teller = (transfer: Transfer) => Promise<unknown>;

/** Transfers a second between the items of one collection, each client with a key of its own. */
export const transfers = (by: "handler" | "transact", keys: Keys): Workload => async (rig) => {
  const clients = await Promise.all(times(CLIENTS, async () =>
    rig.own(
      await RuntimeClient.connect({ url: rig.server.url, identity: await Identity.generate() }),
    )));
  const [owner, ...others] = clients;
  const grants = Object.fromEntries(others.map(({ principal }) => [principal, "WRITE" as const]));
  const space = await owner.createSpace({ grants });
  await openAccounts(owner, space);
  const tellers = by === "handler"
    ? await throughBank(clients, space)
    : clients.map((client) => throughTransact(client, space));
  const samples = await drive(tellers, picker(keys));
  checkBooks(await audit(owner, space));
  return samples;
};

function openAccounts(client: RuntimeClient, space: DID): Promise<unknown> {
  return Promise.all(times(ACCOUNTS / PAGE, (page) =>
    client.transact(space, (tx) => {
      for (let i = 1; i <= PAGE; i++) {
        tx.item("accounts", `${page * PAGE + i}`).set({ balance: OPENING_BALANCE });
      }
    })));
}

async function throughBank(clients: RuntimeClient[], space: DID): Promise<Teller[]> {
  const { id } = await clients[0].createPiece<typeof Bank>(space, "bank");
  return clients.map((client) => client.piece<typeof Bank>(space, id).handlers.transfer);
}

function throughTransact(client: RuntimeClient, space: DID): Teller {
  const options = { schema: Account };
  return ({ from, to, amount }) =>
    client.transact(
      space,
      (tx) => move(tx.item("accounts", from, options), tx.item("accounts", to, options), amount),
    );
}

async function drive(tellers: Teller[], pick: () => number): Promise<number[]> {
  let [done, isOver] = [0, false];
  const loops = Promise.all(times(IN_FLIGHT, async (i) => {
    while (!isOver) {
      const [from, to] = [pick(), pick()];
      if (from === to) continue;
      await tellers[i % tellers.length]({ from: `${from}`, to: `${to}`, amount: 1 });
      done++;
    }
  }));
  const samples: number[] = [];
  while (samples.length < PERIODS) {
    const before = done;
    const taken = await time(() => new Promise((resolve) => setTimeout(resolve, PERIOD)));
    samples.push(1000 * (done - before) / taken);
  }
  isOver = true;
  await loops;
  return samples.slice(WARM_UP);
}

async function audit(client: RuntimeClient, space: DID): Promise<Parameters<typeof checkBooks>[0]> {
  const accounts = client.collection(space, "accounts", { schema: Account });
  const books = { total: 0, changed: 0 };
  let after: string | undefined;
  do {
    const page = await accounts.query({ limit: PAGE, after }).get();
    for (const { value: { balance } } of page.items) {
      books.total += balance;
      if (balance !== OPENING_BALANCE) books.changed++;
    }
    after = page.next;
  } while (after);
  return books;
}
