import { SpacePlans } from "../../../protocol/across/space_plans.ts";
import type { Subtree } from "../../../protocol/across/listing.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { checkOptions, checkSchema } from "../../../protocol/input/options.ts";
import { collectionName } from "../../../protocol/query/items.ts";
import { planOf } from "../../../protocol/query/schema_plan.ts";
import type { Query } from "../../../protocol/query/types.ts";
import type { Schema } from "../../../protocol/schema/parts.ts";
import type { Core } from "../../core/core.ts";
import type { CollectionOptions } from "../../writes/cell_address.ts";
import { type SubtreeQuery, SubtreeQueryHandle } from "./query.ts";

/** The collections of one name in a space and its descendants. An item is written through its own space. */
export interface SubtreeCollection<T = unknown> {
  /** The top of the subtree. */
  readonly under: DID;
  /** The collection's name in each space. */
  readonly name: string;
  /** A live page of the items in all the spaces that this principal can read. */
  query(query?: Query<T>): SubtreeQuery<T>;
}

export class SubtreeCollectionHandle<T> implements SubtreeCollection<T> {
  readonly under: DID;
  readonly name: string;
  readonly #core: Core;
  readonly #source: Subtree & { readonly schema: Schema | undefined };

  constructor(
    core: Core,
    { under, name }: { under: DID; name: string },
    options: CollectionOptions<T> = {},
  ) {
    checkOptions(options, ["schema", "scope"], "collection");
    const { schema, scope } = options;
    if (schema !== undefined) checkSchema(schema);
    this.under = under;
    this.name = name;
    this.#core = core;
    this.#source = { under, collection: collectionName(name, scope), schema };
  }

  query(query?: Query<T>): SubtreeQuery<T> {
    const plans = new SpacePlans(planOf(query, this.#source.schema));
    return new SubtreeQueryHandle(this.#core, this.#source, plans);
  }
}
