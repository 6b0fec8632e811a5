import { permits } from "../../protocol/access/access_list.ts";
import { directoryOf } from "../../protocol/access/directory.ts";
import { MAX_LISTING_PAGE } from "../../protocol/access/listings.ts";
import { AuthorizationError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { callServer } from "../client/requests.ts";
import type { RuntimeClient } from "../client/runtime_client.ts";
import { coreOf } from "../core/core.ts";

/** For a service DID every space of the store, a page at a time. For others, those that they can write. */
export async function* everySpace(client: RuntimeClient, signal: AbortSignal): AsyncGenerator<DID> {
  const space = directoryOf(client.principal);
  let after: DID | undefined;
  try {
    do {
      const args = { limit: MAX_LISTING_PAGE, after };
      const page = await callServer(coreOf(client), { space, kind: "allSpaces", args }, { signal });
      for (const { space, deleted } of page.items) if (!deleted) yield space;
      after = page.next as DID | undefined;
    } while (after);
  } catch (error) {
    if (after || !(error instanceof AuthorizationError && error.code === "service")) throw error;
    for (const { space, level } of await client.spacesOf(client.principal, { signal })) {
      if (permits(level, "WRITE")) yield space;
    }
  }
}
