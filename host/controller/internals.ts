// All that the controller and the command need of a `RuntimeClient` beyond its public API.
import type { AccessList } from "../../protocol/access/access_list.ts";
import type { WaitOptions } from "../../protocol/async/abortable.ts";
import { ABSENT, type Commit } from "../../protocol/document/commit.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { CallArguments, CallKind, CallResult } from "../../protocol/wire/server_calls.ts";
import { workerPrincipals } from "../client/connect_options.ts";
import { RuntimeClient } from "../client/runtime_client.ts";
import { callServer, sendCommit } from "../client/requests.ts";
import { coreOf } from "../core/core.ts";
import type { Cell } from "../handles/cell.ts";
import { type Output, OutputHandle } from "../handles/output.ts";
import type { Address } from "./options.ts";

/** Connects through a worker that holds the credential of `principal` itself. */
export function connectAs(
  principal: DID,
  options: { readonly url: string | URL; readonly worker: Worker } & WaitOptions,
): Promise<RuntimeClient> {
  workerPrincipals.set(options.worker, principal);
  return RuntimeClient.connect({ ...options, persist: false });
}

/** Makes one of the server's calls that has no method of the client. */
export function call<Kind extends CallKind>(
  client: RuntimeClient,
  what: { space: DID; kind: Kind; args: CallArguments<Kind> },
): Promise<CallResult<Kind>> {
  return callServer(coreOf(client), what);
}

/** Whether none of these documents exists. It loads none of them. */
export function areAbsent(
  client: RuntimeClient,
  space: DID,
  names: DocumentName[],
): Promise<boolean> {
  const reads = names.map((name) => [name, ABSENT] as const);
  return coreOf(client).bridge.call("tryCommit", space, { writes: [], reads });
}

/** Creates a space with just this list, which may have marks, and in a child need not name its creator. */
export function createSpaceWith(client: RuntimeClient, list: AccessList): Promise<DID> {
  return coreOf(client).bridge.call("createSpace", list);
}

/** Sends a ready-made commit, in call order with the space's other writes. */
export function commit(
  client: RuntimeClient,
  space: DID,
  made: Omit<Commit, "reads">,
): Promise<void> {
  const input = { kind: "transact", space, value: made } as const;
  return sendCommit(coreOf(client), { input, build: () => made });
}

/** The live value at a path in a cell's document, read through links. */
export function followLinks(
  client: RuntimeClient,
  { space, id }: Cell,
  { scope, path }: Address,
): Output<unknown> {
  return new OutputHandle(coreOf(client), space, ["follow", id, scope, path]);
}
