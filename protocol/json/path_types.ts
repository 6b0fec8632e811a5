// The types of the paths in a value, for the cells of the host and of patterns.

/**
 * The keys that lead into a `T`.
 * @internal
 */
export type KeyOf<T> = unknown extends T ? string | number
  : NonNullable<T> extends readonly unknown[] ? number
  : keyof NonNullable<T> & (string | number);

/**
 * What lies at key `K` of a `T`.
 * @internal
 */
export type MemberOf<T, K> = K extends keyof NonNullable<T> ? NonNullable<T>[K] : unknown;

/**
 * The items of a `T` that is an array.
 * @internal
 */
export type ItemOf<T> = unknown extends T ? unknown
  : T extends readonly (infer Item)[] ? Item
  : never;
