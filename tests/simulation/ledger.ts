import * as z from "zod";
import type { DID, Query, RuntimeClient } from "../../mod.ts";
import * as p from "../../runner/builder/mod.ts";
import type { AccessChange } from "./access/lists.ts";
import { type Change, type Entry, numberOf } from "./model.ts";

const link = <T>() => z.custom<p.Link<T>>(p.isLink);
const Books = z.object({
  log: link<Entry[]>(),
  counter: link<number>(),
  status: link<Record<string, string>>(),
});

const Remark = z.object({ remark: z.string(), by: z.string() });
export type Remark = z.output<typeof Remark>;

export interface Order {
  token: string;
  /** Whether it is for the other space's documents. */
  away: boolean;
  access?: AccessChange;
  guest?: string;
}

export interface Note {
  /** The number of its first token. */
  number: number;
  tokens: string[];
}

export const newNote = (token: string): Note => ({ number: numberOf(token), tokens: [token] });

/** The query that a ledger and its host both show. */
export const NEWEST = {
  where: { number: { gte: 0 } },
  orderBy: { number: "desc" },
  limit: 4,
} satisfies Query<Note>;

/** Does by handlers what the workload does by direct writes, and to the same documents. */
export const Ledger = p.pattern({
  name: "ledger",
  state: z.object({ here: Books, away: Books, remarks: z.array(Remark).default([]) }),
  start: z.object({ here: Books, away: Books }),
  user: z.object({ own: z.string().default(""), count: z.number().default(0) }),
}, (state, { user }) => {
  const books = (away: boolean) => state.key(away ? "away" : "here");
  const logOf = ({ away }: Pick<Order, "away">) =>
    p.follow(books(away).key("log"), ({ id }) => id === "log")!;
  const counterOf = ({ away }: Order) =>
    p.follow(books(away).key("counter"), ({ id }) => id === "counter")!;
  const append = (order: Order, more: Partial<Entry> = {}) =>
    logOf(order).push({ token: order.token, by: p.currentPrincipal()!, ...more });
  const count = (order: Order) => {
    const saw = counterOf(order).get()!;
    counterOf(order).set(saw + 1);
    append(order, { saw });
    return saw;
  };
  const misfit = (order: Order) => {
    count(order);
    (logOf(order) as unknown as p.Cell<number>).increment();
  };
  const access = (order: Order) => {
    const [grantee, level] = order.access!;
    append(order, { access: order.access });
    if (level === "CLEAR") p.clearSpaceAccess(logOf(order), grantee);
    else if (level) p.grantSpaceAccess(logOf(order), grantee, level);
    else p.revokeSpaceAccess(logOf(order), grantee);
  };
  const admit = ({ guest }: Order) => p.grantSpaceAccess(logOf({ away: true }), guest!, "READ");
  const notes = p.collection<Note>("notes", { of: "space" });
  return {
    newest: p.computed(() => notes.query(NEWEST)?.items),
    note: p.handler(({ token, change: [kind, given] }: { token: string; change: Change }) => {
      const id = kind === "add" ? notes.add(newNote(token)) : given;
      const note = notes.cell(id) as p.Cell<Note>;
      const isGone = kind !== "add" && !note.get();
      if (kind === "edit" && !isGone) note.key("tokens").push(token);
      if (kind === "remove" && !isGone) note.delete();
      append({ token, away: false }, isGone ? {} : { note: [kind, id] });
    }),
    status: p.handler(({ key, token }: { key: string; token: string }) => {
      const status = state.key("here").key("status");
      // Reading it makes the call conflict with the other clients' writes.
      status.get();
      status.key(key).set(token);
    }),
    share: p.handler((order: Order) => {
      admit(order);
      count(order);
    }),
    "share misfit": p.handler((order: Order) => {
      admit(order);
      misfit(order);
    }),
    // The server refuses its commit unless the actor owns this space too.
    "share access": p.handler((order: Order) => {
      admit(order);
      access(order);
    }),
    summary: p.computed(() => ({
      log: state.key("here").key("log").get(),
      level: p.spaceAccess(state),
      own: user.key("own").get(),
    })),
    push: p.handler((order: Order) => append(order)),
    remark: p.handler(
      (remark) => state.key("remarks").push({ remark, by: p.currentPrincipal()! }),
      { needs: "READ", input: z.string() },
    ),
    count: p.handler(count),
    misfit: p.handler(misfit),
    refuse: p.handler((order: Order) => {
      append(order, { forbidden: true });
      throw new Error("Refused");
    }),
    peek: p.handler((order: Order) => logOf(order).get()?.at(-1)?.token),
    access: p.handler(access),
    private: p.handler((order: Order) => {
      const count = user.key("count").get() + 1;
      user.set({ own: `#only ${p.currentPrincipal()}#`, count });
      append(order);
      return count;
    }),
  };
});

/** Gives each of two spaces a ledger as its root. */
export async function createLedgers(client: RuntimeClient, spaces: DID[]): Promise<void> {
  const [first, second] = spaces.map((space) => ({
    log: { $link: { space, id: "log" } },
    counter: { $link: { space, id: "counter" } },
    status: { $link: { space, id: "status" } },
  }));
  await client.createPiece(spaces[0], Ledger, { id: "root", state: { here: first, away: second } });
  await client.createPiece(spaces[1], Ledger, { id: "root", state: { here: second, away: first } });
}
