import type { Json } from "../json/json.ts";
import type { AllFields, MembersOf, ScalarsOf } from "../query/field_types.ts";
import type { Query, Scalar, WindowFlags } from "../query/types.ts";

/** Which items to count. */
export type CountQuery<T = unknown> = Omit<Query<T>, "orderBy" | "limit" | "after">;

/**
 * The values by which a field of this type is counted: its own, or an array's members.
 * @internal
 */
export type GroupsOf<Value> = ScalarsOf<Value> | MembersOf<Value>;

/**
 * The fields that a `T` can be counted by, each with the type of its values.
 * @internal
 */
export type GroupFields<T> = {
  readonly [
    Key in keyof AllFields<T> as [NonNullable<GroupsOf<AllFields<T>[Key]>>] extends [never] ? never
      : Key
  ]: GroupsOf<AllFields<T>[Key]>;
};

/** Which items to count, and the field by which. */
export type CountByQuery<T = unknown, By = keyof GroupFields<T>> = CountQuery<T> & {
  /** There is one count for each value of this field, or for each member if it is an array. */
  readonly by: By;
};

/** How many items have each value, in the order of the values. None has a count of 0. */
export type Counts<Value = Scalar> = readonly { readonly value: Value; readonly count: number }[];

/** What the view of a count holds. */
export type CountDocument = WindowFlags & {
  /** By the JSON text of each value, or under `""` if the count has no `by`. A zero is left out. */
  readonly counts: Readonly<Record<string, number>>;
  /** The items of older schema versions, by id, for the client to migrate and count. */
  readonly older?: Readonly<Record<string, Json>>;
};
