import type { Json, Path } from "../json/json.ts";
import type { AllFields, Fields, MembersOf, ScalarsOf, TextFields } from "./field_types.ts";

export type { Fields, Scalar } from "./field_types.ts";

/** A test of one field. Ranges hold only values of the bounds' own type. */
export interface Comparison<Value, Member = never> {
  /** Any of these. */
  readonly in?: readonly Value[];
  /** Anything but this. A missing field differs from every value but `null`. */
  readonly ne?: Value;
  /** Anything but these. */
  readonly notIn?: readonly Value[];
  /** An array that has this member, or all of these. */
  readonly contains?: Member | readonly Member[];
  /** Greater than. */
  readonly gt?: Extract<Value, string | number>;
  /** At least. */
  readonly gte?: Extract<Value, string | number>;
  /** Less than. */
  readonly lt?: Extract<Value, string | number>;
  /** At most. */
  readonly lte?: Extract<Value, string | number>;
}

/** Which way a field sorts. With `-folded`, strings sort without regard to case and accents. */
export type Direction = "asc" | "desc" | "asc-folded" | "desc-folded";

/** Holds for the items in which each word of `text` starts some word, whatever its case and accents. */
export interface Search<T = unknown> {
  /** As a person typed it. Without any word, every item matches. */
  readonly text: string;
  /** Up to 8. The words may be in different ones. */
  readonly fields: readonly TextFields<T>[];
}

/** Which items to have, and in which order. */
export interface Query<T = unknown> {
  /**
   * For each field, the value that it must have, or a comparison. All must hold. A nested field is
   * named as in `"$.address.city"`.
   */
  readonly where?: {
    readonly [Key in keyof AllFields<T>]?:
      | ScalarsOf<AllFields<T>[Key]>
      | Comparison<ScalarsOf<AllFields<T>[Key]>, MembersOf<AllFields<T>[Key]>>;
  };
  /** Words to look for. It must hold besides `where`, and does not change the order. */
  readonly search?: Search<T>;
  /** A field, or up to two with their directions. By default the field that has a range, or else `$id`. */
  readonly orderBy?:
    | (keyof Fields<T> & string)
    | { readonly [Key in keyof Fields<T>]?: Direction };
  /** Default 100, and at most 1,000. */
  readonly limit?: number;
  /** The `next` of the page before. */
  readonly after?: string;
}

/** One item of a collection. */
export interface Item<T> {
  /** Its id in the collection. */
  readonly id: string;
  /** Its document. */
  readonly value: T;
  /** Present while it shows a write that the server has not acknowledged. */
  readonly pending?: true;
}

/** An item that can't be read through the query's schema. */
export interface InvalidItem {
  /** Its id in the collection. */
  readonly id: string;
  /** Why not, as plain data, so that a page is JSON. `path` is the place in the item. */
  readonly error: {
    readonly code: "schema" | "migration" | "outdated";
    readonly message: string;
    readonly path: Path;
  };
}

/** What a query yields. */
export interface Page<T> {
  /** In the query's order. */
  readonly items: readonly Item<T>[];
  /** The items that are left out of `items` because they do not fit the schema, if there are any. */
  readonly invalid?: readonly InvalidItem[];
  /** The cursor of the next page, if there are more items. */
  readonly next?: string;
  /** Set while the server is out of reach, on a page that was made of the items that the device has. */
  readonly incomplete?: true;
}

/** What a window says besides its items. Each is absent unless it applies. */
export type WindowFlags = {
  /** Set while the server has yet to bring it up to date, or to find out whether more do follow. */
  readonly filling?: true;
  /** The highest schema version among all the items of the collection, from 2 on. */
  readonly newest?: number;
  /** The query needs more older items than a window can hold, so it has no items. */
  readonly unmigrated?: true;
};

/** What the view of a query holds: its items by id, each with its version, and whether more follow. */
export type QueryWindow = WindowFlags & {
  readonly items: Readonly<Record<string, readonly [version: string, value: Json]>>;
  readonly more: boolean;
  /** Set on a window that a client has made of the items on its device. */
  readonly incomplete?: true;
};
