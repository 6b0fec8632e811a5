import { ValidationError } from "../../../protocol/errors/errors.ts";
import { STREAM_PATH } from "../../endpoint/stream_path.ts";
import { type Exchange, failure, notFound, type Routes } from "./exchange.ts";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"];

/** Answers a request that no route took: with a 405 if its path has other methods, and otherwise a 404. */
export function noRoute({ router }: Routes, { req: { method, path } }: Exchange): Response {
  // Middleware matches too, with the method "ALL".
  const allowed = METHODS.filter((each) =>
    router.match(each, path)[0].some(([[, route]]) => route.method === each)
  );
  if (allowed.length === 0) {
    return notFound(`This Postern server has no route for ${method} at that path`);
  }
  if (allowed.includes("GET")) allowed.push("HEAD");
  // A POST to a stream's URL gives its ticket.
  if (STREAM_PATH.test(path) && !allowed.includes("POST")) allowed.push("POST");
  const allow = allowed.join(", ");
  const message = `That path takes ${allow}: got ${method}`;
  const response = failure(new ValidationError(message, { code: "method" }), 405);
  response.headers.set("allow", allow);
  return response;
}
