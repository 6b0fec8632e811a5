// The parts of IndexedDB that the store uses. An app under Deno type-checks this code too, and
// does so without the DOM's types.

export interface Request {
  readonly readyState: string;
  readonly result: unknown;
  readonly error: { readonly name: string } | null;
}

export interface KeyRanges {
  lowerBound(lower: string): object;
  bound(lower: string, upper: string, isLowerOpen: boolean, isUpperOpen: boolean): object;
}

export interface ObjectStore {
  get(key: string): Request;
  getAll(range: unknown): Request;
  getAllKeys(range: unknown): Request;
  add(value: unknown, key: string): Request;
  put(value: unknown, key: string): Request;
  delete(keys: unknown): Request;
}
