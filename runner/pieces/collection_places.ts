// How a controller adds to a collection, and queries it, without a pattern.
import type { WaitOptions } from "../../protocol/async/abortable.ts";
import type { Commit } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Json } from "../../protocol/json/json.ts";
import { checkOptions } from "../../protocol/input/options.ts";
import { collectionName, newItem, orderedId } from "../../protocol/query/items.ts";
import { pageOf } from "../../protocol/query/page.ts";
import { queryName } from "../../protocol/query/query_name.ts";
import { Plan } from "../../protocol/query/plan.ts";
import type { Query, QueryWindow } from "../../protocol/query/types.ts";
import type { Runtime } from "../runtime.ts";

/** Which instance of a collection is meant. */
export interface CollectionPlace extends WaitOptions {
  /** Default `"space"`. With `"user"`, it is the identity's own. */
  readonly scope?: "space" | "user";
}

export function additionOf(
  { clock }: Runtime,
  { collection, value }: { collection: string; value: unknown },
  options: CollectionPlace,
): [id: string, Commit] {
  checkOptions(options, ["scope", "signal"], "add");
  const [prefix, id] = [collectionName(collection, options.scope), orderedId(clock)];
  return [id, { writes: [[prefix + id, [["set", [], newItem(value, undefined)]]]] }];
}

/** A derivation of a query's page. */
export function pageReaderOf(
  { sources }: Runtime,
  { space, collection, query }: { space: DID; collection: string; query?: Query },
  options: CollectionPlace,
): () => Json | undefined {
  checkOptions(options, ["scope", "signal"], "query");
  const plan = new Plan(query);
  const name = queryName(collectionName(collection, options.scope), plan);
  return () => {
    const window = sources.view(space, name)?.at([]) as QueryWindow | undefined;
    sources.depend(space, name, []);
    return window && pageOf(plan, window)[0] as unknown as Json;
  };
}
