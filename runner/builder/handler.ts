import { checkFunction } from "../../protocol/input/options.ts";
import { refusePromise } from "../../protocol/transaction/run.ts";
import { exportValue } from "../cells/export_value.ts";
import { currentOrigin, handlerFrame, inFrame, valuesRead } from "../cells/frame.ts";
import { misuse } from "../transaction/pattern_errors.ts";
import { handlerFunctions } from "../pieces/definition.ts";
import type { Outputs } from "../cells/frame.ts";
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
  const handled = (event: Event): Result => {
    const frame = { ...handlerFrame("A handler"), origin };
    // A link in the event or in the result keeps the origin that it had where it was read.
    const reads = valuesRead();
    const code = () => refusePromise(inFrame(frame, () => handle(event), reads), "A handler");
    const action = () => ({
      handler: nameAmong(origin.piece?.outputs, handled),
      event: exportValue(event),
    });
    return frame.run.call(origin.space!, origin.piece?.id ?? "", action, code);
  };
  handlerFunctions.add(handled);
  return handled;
}

function nameAmong(outputs: Outputs = {}, handler: unknown): string {
  for (const name in outputs) if (outputs[name] === handler) return name;
  throw misuse(
    "The server runs the patterns, so a handler that a listener calls must be one that its pattern returns",
  );
}
