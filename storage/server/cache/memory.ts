import { type ErrorData, toErrorData } from "../../../protocol/errors/error_data.ts";
import { LimitError } from "../../../protocol/errors/errors.ts";

export function memoryError(what: string, max: number): LimitError {
  return new LimitError(
    `${what} would take more than ${max} bytes of the server's memory: use fewer arrays and objects, or give the server a larger heap`,
    { code: "memory", max },
  );
}

export function tooMuchMemory(what: string, max: number): ErrorData {
  return toErrorData(memoryError(what, max));
}
