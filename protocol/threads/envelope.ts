import { type ErrorData, fromErrorData, toErrorData } from "../errors/error_data.ts";

/** A result or an error. Comlink's own way to carry errors is global, and loses their fields. */
export type Envelope<T> =
  | { readonly value: T; readonly error?: undefined }
  | { readonly error: ErrorData };

export async function toEnvelope<T>(job: () => T | Promise<T>): Promise<Envelope<T>> {
  try {
    return { value: await job() };
  } catch (error) {
    return { error: toErrorData(error) };
  }
}

/** Returns the result, or throws the error. */
export function fromEnvelope<T>(envelope: Envelope<T>): T {
  if (envelope.error) throw fromErrorData(envelope.error);
  return envelope.value;
}
