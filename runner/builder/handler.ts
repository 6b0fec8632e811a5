import { checkFunction } from "../../protocol/options.ts";
import { refusePromise } from "../../protocol/transaction/commit_loop.ts";
import { currentOrigin, handlerFrame, inFrame } from "../frame.ts";
import { handlerFunctions } from "../pieces/definition.ts";
import type { Handler } from "./types.ts";

/**
 * Makes a handler: all that `handle` writes commits together or not at all. It must be synchronous
 * and pure, because it runs again when a document that it reads has loaded, and after a conflict.
 */
export function handler<Event = void, Result = void>(
  handle: (event: Event) => Result,
): Handler<Event, Result> {
  checkFunction(handle, "handler");
  const origin = currentOrigin("handler()");
  const run = (event: Event) =>
    refusePromise(
      inFrame({ ...handlerFrame("A handler"), origin }, () => handle(event)),
      "A handler",
    );
  handlerFunctions.add(run);
  return run;
}
