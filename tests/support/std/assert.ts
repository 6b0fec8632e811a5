// The part of `@std/assert` that the tests use, over `node:assert`.
import nodeAssert from "node:assert/strict";

// deno-lint-ignore no-explicit-any
type ErrorClass<E> = abstract new (...args: any[]) => E;

export function assert(condition: unknown, message = ""): asserts condition {
  nodeAssert.ok(condition, message || "Expected a truthy value");
}

export function assertEquals<T>(actual: T, expected: T, message?: string): void {
  nodeAssert.deepEqual(actual, expected, ...message ? [message] as const : [] as const);
}

export function assertNotEquals<T>(actual: T, expected: T): void {
  nodeAssert.notDeepEqual(actual, expected);
}

export function assertStrictEquals<T>(actual: unknown, expected: T): void {
  nodeAssert.equal(actual, expected);
}

export function assertLess<T>(actual: T, expected: T): void {
  assert(actual < expected, `Expected ${actual} < ${expected}`);
}

export function assertMatch(actual: string, expected: RegExp): void {
  nodeAssert.match(actual, expected);
}

export function assertNotMatch(actual: string, expected: RegExp): void {
  nodeAssert.doesNotMatch(actual, expected);
}

export function assertStringIncludes(actual: string, expected: string): void {
  assert(actual.includes(expected), `Expected ${JSON.stringify(actual)} to contain "${expected}"`);
}

export function assertInstanceOf<T>(actual: unknown, type: ErrorClass<T>): asserts actual is T {
  assert(actual instanceof type, `Expected an instance of ${type.name}, got ${actual}`);
}

function checkError<E extends Error>(error: unknown, type?: ErrorClass<E>, includes = ""): E {
  if (type) assertInstanceOf(error, type);
  if (includes) assertStringIncludes((error as E).message, includes);
  return error as E;
}

export function assertThrows<E extends Error>(
  job: () => unknown,
  type?: ErrorClass<E>,
  messageIncludes?: string,
): E {
  try {
    job();
  } catch (error) {
    return checkError(error, type, messageIncludes);
  }
  nodeAssert.fail("Expected the function to throw");
}

export function assertRejects<E extends Error>(
  job: () => PromiseLike<unknown>,
  type?: ErrorClass<E>,
  messageIncludes?: string,
): Promise<E> {
  return Promise.resolve(job()).then(
    () => nodeAssert.fail("Expected the function to reject"),
    (error) => checkError(error, type, messageIncludes),
  );
}
