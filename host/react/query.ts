// @ts-types="@types/react"
import { useMemo } from "react";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { Plan } from "../../protocol/query/plan.ts";
import type { Page, Query } from "../../protocol/query/types.ts";
import type { CellState } from "../handles/cell_state.ts";
import type { Collection } from "../handles/collection.ts";
import type { CollectionOptions } from "../writes/cell_address.ts";
import { useClient, useLive } from "./hooks.ts";

/** Makes a list longer by its query's `limit`. It ignores its argument, so it can be an `onClick`. */
export type More = () => Promise<void>;

/**
 * A live page of a collection, the collection to write to, and a function that makes the page
 * longer. The query may be written inline: it is run again only when its meaning changes. Define a
 * `schema` outside the component.
 */
export function useQuery<T, Input>(
  space: string,
  name: string,
  options: NoInfer<Query<T>> & CollectionOptions<T> & {
    readonly schema: StandardSchemaV1<Input, T>;
  },
): [state: CellState<Page<T>>, collection: Collection<T, Input>, more: More];
/** The same, for a collection whose type need not come from a schema. */
export function useQuery<T = unknown>(
  space: string,
  name: string,
  options?: NoInfer<Query<T>> & CollectionOptions<T>,
): [state: CellState<Page<T>>, collection: Collection<T>, more: More];
export function useQuery<T>(
  space: string,
  name: string,
  options: NoInfer<Query<T>> & CollectionOptions<T> = {},
): [state: CellState<Page<T>>, collection: Collection<T>, more: More] {
  const client = useClient();
  const { schema, scope, ...query } = options;
  const collection = useMemo(
    () => client.collection<T>(space, name, { schema, scope }),
    [client, space, name, scope],
  );
  const meaning = JSON.stringify(new Plan(query).query);
  const [page, more] = useMemo(() => {
    const page = collection.query(query);
    return [page, () => page.more()] as const;
  }, [collection, meaning]);
  return [useLive(page), collection, more];
}
