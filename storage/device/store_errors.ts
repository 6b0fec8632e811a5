import { StoreError } from "../../protocol/errors/errors.ts";

/** The ways in which a device's store fails, by the error's `code`. */
const FAILURES = {
  open: "can't be opened",
  full: "is full",
  locked: "is blocked",
  evicted: "was deleted while this client was using it",
  damaged: "is damaged",
  format: "has the format of a newer release",
  device: "has failed",
};

export type StoreFailure = keyof typeof FAILURES;

export function storeFailure(code: StoreFailure, cause?: string): StoreError {
  return new StoreError(`The device's store ${FAILURES[code]}${cause ? `: ${cause}` : ""}`, {
    code,
  });
}
