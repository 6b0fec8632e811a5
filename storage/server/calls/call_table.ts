import * as z from "zod/mini";
import { AuthorizationError, quote, ValidationError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { formatPath, type Path } from "../../../protocol/json/json.ts";
import type { CallArguments, CallKind, ServerCall } from "../../../protocol/wire/server_calls.ts";
import { refuseBarred } from "../access/policy.ts";
import type { Space } from "../cache/space.ts";
import type { Context } from "../rounds/context.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { Caller, CallRow } from "./call_row.ts";

/** Who makes a call, and in which space. */
interface Origin {
  readonly principal: DID;
  readonly space: DID;
}

/** Answers calls, however they came: it checks the arguments and the caller, and runs the handler. */
export class CallTable {
  readonly #rows: ReadonlyMap<string, CallRow>;
  readonly #context: Context;
  readonly #tasks: Tasks;

  constructor(context: Context, tasks: Tasks, rows: readonly CallRow[]) {
    this.#context = context;
    this.#tasks = tasks;
    this.#rows = new Map(rows.map((row) => [row.kind, row]));
  }

  get rows(): Iterable<CallRow> {
    return this.#rows.values();
  }

  /** The principal must have been authenticated. */
  async answer(call: ServerCall, { principal, space }: Origin): Promise<unknown> {
    const row = this.#rows.get(call.kind);
    if (!row) {
      throw new ValidationError(`This server has no call ${quote(call.kind)}`, { code: "call" });
    }
    const args = argumentsOf(row, call);
    const caller = { principal, context: this.#context };
    const result = await this.#run(row, args, { caller, space });
    await row.beforeAnswer?.(args, caller);
    return result;
  }

  #run(
    row: CallRow,
    args: CallArguments<CallKind>,
    { caller, space }: { caller: Caller; space: DID },
  ): Promise<unknown> {
    const { principal } = caller;
    const handleIn = (found: Space) => row.handle(args, { ...caller, space: found });
    switch (row.needs) {
      case "service":
      case "sign-in":
        return this.#tasks.add(() => {
          if (row.needs === "service") demandService(caller, row.kind);
          refuseBarred(caller.context.settings, principal);
          return row.handle(args, caller);
        }, principal);
      case "no level":
        return this.#tasks.withSpace({ space, principal }, handleIn);
      default:
        return this.#tasks.inSpace({ space, principal, needs: row.needs }, handleIn);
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

function demandService({ principal, context }: Caller, kind: string): void {
  if (context.settings.serviceDids.has(principal)) return;
  throw new AuthorizationError(`Only a service DID can make the call ${quote(kind)}`, {
    code: "service",
  });
}
