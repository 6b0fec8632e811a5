// @ts-types="@types/react"
import { useMemo } from "react";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { SubtreePage } from "../../protocol/across/types.ts";
import { Plan } from "../../protocol/query/plan.ts";
import type { Page, Query } from "../../protocol/query/types.ts";
import type { SubtreeCollection } from "../handles/across/collection.ts";
import type { CellState } from "../handles/cell_state.ts";
import type { Collection } from "../handles/collection.ts";
import type { OutputState } from "../handles/output.ts";
import type { PieceCollection } from "../handles/piece_collection.ts";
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
/** The same, for one of a piece's `collections`. */
export function useQuery<T, Input>(
  collection: PieceCollection<T, Input>,
  query?: NoInfer<Query<T>>,
): [state: OutputState<Page<T>>, collection: PieceCollection<T, Input>, more: More];
/** The same, across a space and its descendants. An item is written through the collection of its `space`. */
export function useQuery<T = unknown>(
  spaces: { readonly under: string },
  name: string,
  options?: NoInfer<Query<T>> & CollectionOptions<T>,
): [state: CellState<SubtreePage<T>>, collection: SubtreeCollection<T>, more: More];
export function useQuery(
  source: string | PieceCollection | { readonly under: string },
  nameOrQuery?: string | Query,
  options: Query & CollectionOptions<unknown> = {},
): [state: unknown, collection: PieceCollection | Collection | SubtreeCollection, more: More] {
  const client = useClient();
  const { schema, scope, ...given } = options;
  const isOfPiece = typeof source === "object" && "query" in source;
  const under = typeof source === "object" && "under" in source ? source.under : undefined;
  const name = isOfPiece ? undefined : nameOrQuery as string;
  const query = isOfPiece ? nameOrQuery as Query | undefined : given;
  const collection = useMemo(
    () => isOfPiece ? source : client.collection(source as string, name!, { schema, scope }),
    [client, under ?? source, under === undefined, name, scope],
  );
  const meaning = JSON.stringify(new Plan(query).query);
  const [page, more] = useMemo(() => {
    const page = collection.query(query);
    return [page, () => page.more()] as const;
  }, [collection, meaning]);
  return [useLive<unknown>(page), collection, more];
}
