import * as z from "zod/mini";
import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { formatPath, type Path } from "../../../protocol/json/json.ts";
import type { CallArguments, CallKind, ServerCall } from "../../../protocol/wire/server_calls.ts";
import { demandService, refuseBarred } from "../access/policy.ts";
import type { RunStep, RunStepInSpace } from "../rounds/steps.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { CallRow } from "./call_row.ts";

/** Who makes a call, and in which space. */
interface Origin {
  readonly principal: DID;
  readonly via?: DID;
  readonly space: DID;
}

/** Answers calls, however they came: it checks the arguments and the caller, and runs the handler. */
export class CallTable {
  readonly #rows: ReadonlyMap<string, CallRow>;
  readonly #tasks: Tasks;

  constructor(tasks: Tasks, rows: readonly CallRow[]) {
    this.#tasks = tasks;
    this.#rows = new Map(rows.map((row) => [row.kind, row]));
  }

  get rows(): Iterable<CallRow> {
    return this.#rows.values();
  }

  isPaced({ kind }: ServerCall): boolean {
    return !!this.#rows.get(kind)?.isPaced;
  }

  /** The principal must have been authenticated. */
  async answer(call: ServerCall, { principal, via, space }: Origin): Promise<unknown> {
    const row = this.#rows.get(call.kind);
    if (!row) {
      throw new ValidationError(`This server has no call ${quote(call.kind)}`, { code: "call" });
    }
    const args = argumentsOf(row, call);
    const tasks = this.#tasks;
    switch (row.needs) {
      case "service":
      case "sign-in": {
        const runStep: RunStep = (step) =>
          tasks.add((context) => {
            if (row.needs === "service") {
              demandService(context.settings, principal, `make the call ${quote(row.kind)}`);
            }
            refuseBarred(context.settings, principal);
            return step(context);
          }, principal);
        return await row.handle(args, { principal, via, runStep });
      }
      default: {
        const { needs } = row;
        const runStep: RunStepInSpace = (step) =>
          needs === "no level"
            ? tasks.withSpace({ space, principal }, step)
            : tasks.inSpace({ space, principal, needs }, step);
        return await row.handle(args, { principal, via, runStep });
      }
    }
  }
}

function argumentsOf(row: CallRow, call: ServerCall): CallArguments<CallKind> {
  const { data, error } = z.safeParse(row.arguments, call);
  if (!error) return data;
  const path = error.issues[0].path as Path;
  const message = `The call ${quote(row.kind)} has a malformed argument at ${formatPath(path)}`;
  throw new ValidationError(message, { code: "call", path });
}
