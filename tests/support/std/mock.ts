// The part of `@std/testing/mock` that the tests use.

export interface Stub extends Disposable {
  readonly calls: { args: unknown[] }[];
}

/** Replaces a method with one that records its calls and runs `fake`, until it is disposed of. */
export function stub<Self>(
  self: Self,
  property: keyof Self,
  fake?: (...args: never[]) => unknown,
): Stub {
  const original = self[property];
  const calls: Stub["calls"] = [];
  self[property] = function (this: unknown, ...args: unknown[]) {
    calls.push({ args });
    return fake?.apply(this, args as never[]);
  } as Self[keyof Self];
  return { calls, [Symbol.dispose]: () => void (self[property] = original) };
}
