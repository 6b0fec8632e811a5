import * as z from "zod";
import { collection, handler, pattern } from "../../../../runner/builder/mod.ts";

export const Account = z.object({ balance: z.number() });

export interface Transfer {
  readonly from: string;
  readonly to: string;
  readonly amount: number;
}

interface AccountCell {
  get(): z.infer<typeof Account> | undefined;
  key(key: "balance"): { set(balance: number): void };
}

/** One transfer, as both a handler and a host's transaction make it. */
export function move(from: AccountCell, to: AccountCell, amount: number): void {
  const source = from.get();
  if (!source || source.balance < amount) throw new Error("The account can't pay that much");
  const target = to.get();
  if (!target) throw new Error("There is no such account");
  from.key("balance").set(source.balance - amount);
  to.key("balance").set(target.balance + amount);
}

export const Bank = pattern({ name: "bank", state: z.object({}) }, () => {
  const accounts = collection("accounts", { schema: Account, of: "space" });
  return {
    transfer: handler(({ from, to, amount }: Transfer) =>
      move(accounts.cell(from), accounts.cell(to), amount)
    ),
  };
});
