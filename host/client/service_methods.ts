import { directoryOf, disabling, type SpaceEntry } from "../../protocol/access/directory.ts";
import {
  type ListingOptions,
  type ListingPage,
  listingRange,
  type RootSpace,
} from "../../protocol/access/listings.ts";
import type { WaitOptions } from "../../protocol/async/abortable.ts";
import type { Commit } from "../../protocol/document/commit.ts";
import { type DID, parseDID } from "../../protocol/identity/did.ts";
import { checkOptions } from "../../protocol/input/options.ts";
import type { CallResult } from "../../protocol/wire/server_calls.ts";
import { type Core, coreOf } from "../core/core.ts";
import { GuardedEventTarget } from "../live/event_target.ts";
import type { ClientEvents } from "../live/events.ts";
import { callServer, sendCommit } from "./requests.ts";

/** The methods of a `RuntimeClient` that need a service DID. */
export abstract class ServiceMethods extends GuardedEventTarget<ClientEvents> {
  /** The DID that this client acts as. */
  abstract readonly principal: DID;

  /** Gives a deleted space an owner, with whatever a restore brought back. It needs a service DID. */
  recoverSpace(space: string, owner: string, options?: WaitOptions): Promise<void> {
    const build = (): Commit => ({
      writes: [],
      access: [[parseDID(owner, "owner"), "OWNER"]],
      recover: true,
    });
    return sendCommit(this.#core, { input: { kind: "recoverSpace", space }, build }, options);
  }

  /**
   * Keeps a principal out of every space, or with `false` lets the access lists apply to them
   * again. Only a service DID may call this.
   */
  async setDisabled(principal: string, disabled: boolean, options?: WaitOptions): Promise<void> {
    const args = disabling(principal, disabled);
    const space = directoryOf(args.principal);
    await callServer(this.#core, { space, kind: "disable", args }, options);
  }

  /** A page of the principals who are disabled. It needs a service DID. */
  disabledPrincipals(options?: ListingOptions & WaitOptions): Promise<ListingPage<DID>> {
    return this.#list("disabled", options);
  }

  /** A page of all the spaces that have no parent. It needs a service DID. */
  rootSpaces(options?: ListingOptions & WaitOptions): Promise<ListingPage<RootSpace>> {
    return this.#list("roots", options);
  }

  /** What `spaces()` gives a principal, even while they are disabled. Another's need a service DID. */
  async spacesOf(principal: string, options?: WaitOptions): Promise<readonly SpaceEntry[]> {
    const args = { principal: parseDID(principal, "principal") };
    const space = directoryOf(args.principal);
    return await callServer(this.#core, { space, kind: "spaces", args }, options);
  }

  async #list<Kind extends "roots" | "disabled">(
    kind: Kind,
    options: ListingOptions & WaitOptions = {},
  ): Promise<CallResult<Kind>> {
    checkOptions(options, ["limit", "after", "signal"], "a listing");
    const call = { space: directoryOf(this.principal), kind, args: listingRange(options) };
    return await callServer<Kind>(this.#core, call, { signal: options.signal });
  }

  get #core(): Core {
    return coreOf(this);
  }
}
