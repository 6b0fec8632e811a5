import type { Change, ChangesOptions } from "../../protocol/feed/change.ts";
import { coreOf } from "../core/core.ts";
import type { Followed } from "../feed/changes.ts";
import { SharingMethods } from "./sharing_methods.ts";

/** The methods of a `RuntimeClient` that follow the change feed. */
export abstract class FeedMethods extends SharingMethods {
  /**
   * The shared documents, access lists and deletions of a space and its descendants, in commit order: first
   * what changed after `after`, and then live. It needs OWNER, and ends only by throwing.
   */
  changes<T = unknown>(space: string, options?: ChangesOptions): AsyncGenerator<Change<T>, void> {
    return this.#follow({ space }, options);
  }

  /** As `changes`, for every space of the store. It needs a service DID. */
  allChanges<T = unknown>(options?: ChangesOptions): AsyncGenerator<Change<T>, void> {
    return this.#follow({ service: this.principal }, options);
  }

  async *#follow<T>(followed: Followed, options?: ChangesOptions): AsyncGenerator<Change<T>, void> {
    const { followChanges } = await import("../feed/changes.ts");
    yield* followChanges<T>(coreOf(this), followed, options);
  }
}
