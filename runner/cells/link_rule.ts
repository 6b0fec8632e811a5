// Code runs with one principal's rights, on links that another may have stored. This file has the
// rule for where such a link leads.
import type { AccessList } from "../../protocol/access/access_list.ts";
import { HAD_WRITERS, letsOthersWrite } from "../../protocol/access/home_writers.ts";
import { accessListName } from "../../protocol/document/document_name.ts";
import type { Link } from "../../protocol/document/link.ts";
import { AuthorizationError, quote } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { isJsonObject } from "../../protocol/json/json.ts";
import { runningAction } from "../graph/graph.ts";
import { type Address, currentReader } from "./address.ts";
import type { CellRuntime } from "./cell_runtime.ts";
import { currentFrame } from "./frame.ts";
import { originOf } from "./value_origins.ts";

/** Where a link stands. */
export type Holder = Pick<Address, "space" | "scope">;

/**
 * Whether nobody but the current principal can have written there. Of spaces, only their home counts: any
 * other may have been filled by someone else and then handed over.
 */
export function isOwnPlace(runtime: CellRuntime, { space, scope }: Holder): boolean {
  if (scope !== "space") return true;
  if (space !== runtime.storage.principal) return false;
  const reader = currentReader(runtime);
  const [list, hadWriters] = [accessListName(space), HAD_WRITERS].map((name) => {
    const view = reader.view(space, name);
    reader.depend(space, name, []);
    return view;
  });
  const entries = list?.peek([]);
  return isJsonObject(entries) && !letsOthersWrite(space, entries as AccessList) &&
    !!hadWriters && hadWriters.peek([]) === undefined;
}

/** Whether a link in `holder` leads to `to` by itself. */
export function leadsTo(runtime: CellRuntime, holder: Holder, to: Holder): boolean {
  return (to.space === holder.space && to.scope === "space") || isOwnPlace(runtime, holder);
}

/**
 * Where a link that the code holds as a value counts as standing. It may have come from anywhere, so
 * that is the shared state of the running piece, and of the space where it was read.
 */
export function holdersOf(link: Link): Holder[] {
  return [currentFrame()?.origin.space, originOf(link.$link)]
    .flatMap((space) => space ? [{ space, scope: "space" }] : []);
}

/**
 * The address that a link in `holder` leads to. A link that others can write leads a handler only to
 * shared documents of the holder's space. It leads a computation further, which is then `steered`:
 * its value may be shown to its viewer, but not stored or sent.
 */
export function followed(runtime: CellRuntime, holder: Holder, to: Address): Address {
  if (!leadsTo(runtime, holder, to)) {
    if (currentReader(runtime) !== runtime.sources) throw untrustedLink(quote(to.id), holder.space);
    const action = runningAction();
    if (action) action.steered = true;
  }
  return { ...to, via: "link" };
}

/** Throws if the running computation is steered. `use` names what its value was meant for. */
export function refuseSteered(use: string, space: DID | undefined): void {
  if (runningAction()?.steered) throw untrustedLink(`the data for ${use}`, space);
}

function untrustedLink(target: string, space: DID | undefined): AuthorizationError {
  return new AuthorizationError(
    `Another member could have set the link to ${target}, and it leaves the shared documents of ` +
      `its space: check where it leads, with follow()`,
    { code: "link", space },
  );
}
