// The seam at which a feature adds a call. The socket and HTTP serve the rows, and name none.
import type * as z from "zod/mini";
import type { Level } from "../../../protocol/access/access_list.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { CallArguments, CallKind, CallResult } from "../../../protocol/wire/server_calls.ts";
import type { RunStep, RunStepInSpace } from "../rounds/steps.ts";
import type { RouteDescription } from "./route_description.ts";

/** The parts of an HTTP request that a call's arguments can come from. */
export interface HttpInput {
  readonly params: Readonly<Record<string, string>>;
  readonly query: Readonly<Record<string, string | undefined>>;
  /** Reads a small body. */
  json(): Promise<Json>;
}

/** How a call is made over HTTP. The response is its result as JSON, or a 204 if it has none. */
export interface HttpRoute<Arguments> extends RouteDescription {
  /** See `Idempotency`. */
  readonly changesAccess?: boolean;
  arguments(input: HttpInput): Arguments | Promise<Arguments>;
}

/** Who has made a call, and the handler's only way to the server's state. Each step checks `needs`. */
interface Caller<Step> {
  readonly principal: DID;
  /** The service DID that acts for them, if one does. */
  readonly via?: DID;
  readonly runStep: Step;
}

interface Row<Kind extends CallKind> {
  readonly kind: Kind;
  readonly arguments: z.ZodMiniType<CallArguments<Kind>>;
  /** Its answers can be long, so a connection gets them one at a time, as fast as it reads. */
  readonly isPaced?: boolean;
  readonly http?: readonly HttpRoute<CallArguments<Kind>>[];
}

/** A call about one space. With `"no level"`, its handler must check the caller for itself. */
interface SpaceRow<Kind extends CallKind> extends Row<Kind> {
  readonly needs: Level | "no level";
  handle(
    args: CallArguments<Kind>,
    caller: Caller<RunStepInSpace>,
  ): Promise<CallResult<Kind>>;
}

/** A call about no one space, for a service DID, or for any principal who is not barred. */
interface ServerRow<Kind extends CallKind> extends Row<Kind> {
  readonly needs: "service" | "sign-in";
  handle(args: CallArguments<Kind>, caller: Caller<RunStep>): Promise<CallResult<Kind>>;
}

/** One row of the table of calls. */
export type CallRow<Kind extends CallKind = CallKind> = SpaceRow<Kind> | ServerRow<Kind>;
