// The fields that a query can name in items of a type, and what each can be compared with.

/** What a field can be compared with. `null` also stands for a field that is missing. */
export type Scalar = string | number | boolean | null;

/**
 * The scalars that a field of this type can hold.
 * @internal
 */
export type ScalarsOf<Value> = unknown extends Value ? Scalar
  : Extract<Value, Scalar> | (undefined extends Value ? null : never);

/**
 * The scalars that an array in a field of this type can contain.
 * @internal
 */
export type MembersOf<Value> = unknown extends Value ? Scalar
  : Value extends readonly (infer Member)[] ? ScalarsOf<Member>
  : never;

/**
 * The name and type of each field inside a `Value` that is named `At`, down to four steps from the item.
 * @internal
 */
export type Inside<Value, At extends string, Missing, Steps extends 0[]> = Steps["length"] extends 4
  ? never
  : unknown extends Value ? [`${At}.${string}`, unknown]
  : Value extends readonly unknown[] ? never
  : Value extends object ? {
      [Key in keyof Value & string]-?:
        | (Steps extends [] ? never : [`${At}.${Key}`, Value[Key] | Missing])
        | Inside<
          Value[Key],
          `${At}.${Key}`,
          | Missing
          | (Value[Key] extends object ? string extends keyof Value[Key] ? null : never : null),
          [...Steps, 0]
        >;
    }[keyof Value & string]
  : never;

/**
 * The type of each field of a `T`, nested ones too, and `$id` for the item's id.
 * @internal
 */
export type AllFields<T> =
  & { readonly $id: string }
  & (unknown extends T ? Readonly<Record<string, unknown>>
    :
      & { readonly [Key in keyof T & string]: T[Key] }
      & { readonly [Field in Inside<T, "$", never, []> as Field[0]]: Field[1] });

/**
 * The fields of a `T` that can hold a scalar other than `null`, with the scalars of each.
 * @internal
 */
export type Fields<T> = {
  readonly [
    Key in keyof AllFields<T> as [NonNullable<ScalarsOf<AllFields<T>[Key]>>] extends [never] ? never
      : Key
  ]: ScalarsOf<AllFields<T>[Key]>;
};

/**
 * The names of the fields of a `T` that can hold a string, or an array of strings.
 * @internal
 */
export type TextFields<T> = unknown extends T ? string
  :
    & {
      [Key in keyof AllFields<T>]-?:
        [Extract<ScalarsOf<AllFields<T>[Key]> | MembersOf<AllFields<T>[Key]>, string>] extends
          [never] ? never
          : Key;
    }[keyof AllFields<T>]
    & string;
