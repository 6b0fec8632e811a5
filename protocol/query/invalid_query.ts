import { ValidationError } from "../errors/errors.ts";

export function invalidQuery(problem: string): ValidationError {
  return new ValidationError(`Can't run the query: ${problem}`, { code: "query" });
}
