// The two ways in which a client's own methods reach the server through its worker.
import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import type { Commit } from "../../protocol/document/commit.ts";
import type { WriteInput } from "../../protocol/errors/write_input.ts";
import { parseDID } from "../../protocol/identity/did.ts";
import { checkOptions, WAIT_OPTIONS } from "../../protocol/input/options.ts";
import { deepFreeze } from "../../protocol/json/json.ts";
import {
  type CallArguments,
  type CallKind,
  type CallResult,
  serverCall,
} from "../../protocol/wire/server_calls.ts";
import type { Core } from "../core/core.ts";

/** Sends the commit that `build` returns, in call order with the space's writes. If `build` throws, it rejects. */
export function sendCommit(
  core: Core,
  { input, build }: { input: WriteInput; build(): Commit },
  options?: WaitOptions,
): Promise<void> {
  const { writes, pending } = core;
  return writes.start(input, options, (ending) => {
    pending.commit(parseDID(input.space, "space"), build(), ending);
  });
}

/** Makes one of the server's calls, and resolves with its result. */
export async function callServer<Kind extends CallKind>(
  core: Core,
  { space, kind, args }: { space: string; kind: Kind; args: CallArguments<Kind> },
  options?: WaitOptions,
): Promise<CallResult<Kind>> {
  checkOptions(options, WAIT_OPTIONS, "this method");
  const did = parseDID(space, "space");
  const request = () => core.bridge.call("callServer", did, serverCall(kind, args));
  return deepFreeze(await abortable(options, request)) as CallResult<Kind>;
}
