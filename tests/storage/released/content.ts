// What `make.ts` puts in a released version's store.
import type { DID } from "../../../protocol/identity/did.ts";

export const UNTIL = Date.UTC(2200, 0);
export const BLOB = "a small file";
export const TASKS = [{ title: "Wax", due: 3 }, { title: "Sand", due: 1 }, {
  title: "Paint",
  due: 2,
}];

/** What differs from one run to the next. It is on a dump's first line. */
export interface Made {
  readonly space: DID;
  readonly token: string;
  readonly hash: string;
}

export function readDump(name: string): Made & { readonly sql: string } {
  const sql = Deno.readTextFileSync(new URL(name, import.meta.url));
  return { ...JSON.parse(sql.slice(3, sql.indexOf("\n"))), sql };
}
