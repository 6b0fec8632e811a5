import { directoryOf } from "../../protocol/access/directory.ts";
import { systemClock } from "../../protocol/async/clock.ts";
import { quote, ValidationError } from "../../protocol/errors/errors.ts";
import type { Change, ChangesOptions } from "../../protocol/feed/change.ts";
import { type ChangePage, signalName } from "../../protocol/feed/page.ts";
import { parseDID } from "../../protocol/identity/did.ts";
import { checkOptions } from "../../protocol/input/options.ts";
import { collectionName } from "../../protocol/query/items.ts";
import { serverCall } from "../../protocol/wire/server_calls.ts";
import { coreOf } from "../core/core.ts";
import { SharingMethods } from "./sharing_methods.ts";

/** The methods of a `RuntimeClient` that follow the change feed. */
export abstract class FeedMethods extends SharingMethods {
  /**
   * The shared documents, access lists and deletions of a space and its descendants, in commit order: first
   * what changed after `after`, and then live. It needs OWNER, and ends only by throwing.
   */
  changes<T = unknown>(space: string, options?: ChangesOptions): AsyncGenerator<Change<T>, void> {
    return this.#follow("changes", space, options);
  }

  /** As `changes`, for every space of the store. It needs a service DID. */
  allChanges<T = unknown>(options?: ChangesOptions): AsyncGenerator<Change<T>, void> {
    return this.#follow("allChanges", directoryOf(this.principal), options);
  }

  async *#follow<T>(
    kind: "changes" | "allChanges",
    given: string,
    options: ChangesOptions = {},
  ): AsyncGenerator<Change<T>, void> {
    checkOptions(options, ["after", "collection", "signal"], kind);
    const { after = "", collection } = options;
    if (collection !== undefined) collectionName(collection);
    if (typeof after !== "string") {
      throw new ValidationError(`after must be a cursor: got ${quote(after)}`, { code: "cursor" });
    }
    const [core, space, signal] = [coreOf(this), parseDID(given, "space"), systemClock.token(9)];
    const read = (after: string | undefined) => {
      const call = serverCall(kind, { after, collection, signal });
      return core.bridge.call("callServer", space, call) as Promise<ChangePage>;
    };
    const { followChanges } = await import("../feed/changes.ts");
    yield* followChanges<T>(core, { space, name: signalName(signal), read }, options);
  }
}
