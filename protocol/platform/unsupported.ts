import { WorkerError } from "../errors/errors.ts";

/** The error for a runtime that lacks what `needs` names. */
export function unsupported(needs: string): WorkerError {
  return new WorkerError(`Postern needs ${needs}`, { code: "unsupported" });
}
