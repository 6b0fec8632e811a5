// @ts-types="@types/react"
import { useMemo } from "react";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { Plan } from "../../protocol/query/plan.ts";
import type { Page, Query } from "../../protocol/query/types.ts";
import type { CellState } from "../handles/cell_state.ts";
import type { Collection, CollectionOptions } from "../handles/collection.ts";
import { useClient, useLive } from "./hooks.ts";

/**
 * A live page of a collection, and the collection to write to. The query may be written inline: it
 * is asked again only when its meaning changes. Define a `schema` outside the component.
 */
export function useQuery<T, Input>(
  space: string,
  name: string,
  options: NoInfer<Query<T>> & CollectionOptions<T> & {
    readonly schema: StandardSchemaV1<Input, T>;
  },
): [state: CellState<Page<T>>, collection: Collection<T, Input>];
/** The same, for a collection whose type need not come from a schema. */
export function useQuery<T = unknown>(
  space: string,
  name: string,
  options?: NoInfer<Query<T>> & CollectionOptions<T>,
): [state: CellState<Page<T>>, collection: Collection<T>];
export function useQuery<T>(
  space: string,
  name: string,
  options: NoInfer<Query<T>> & CollectionOptions<T> = {},
): [state: CellState<Page<T>>, collection: Collection<T>] {
  const client = useClient();
  const { schema, scope, ...query } = options;
  const collection = useMemo(
    () => client.collection(space, name, { schema, scope }),
    [client, space, name, scope],
  );
  const meaning = JSON.stringify(new Plan(query).query);
  return [useLive(useMemo(() => collection.query(query), [collection, meaning])), collection];
}
