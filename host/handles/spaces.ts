import {
  directoryOf,
  spaceEntries,
  type SpaceEntry,
  SPACES_VIEW,
} from "../../protocol/access/directory.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { checkOptions } from "../../protocol/input/options.ts";
import type { Core } from "../core/core.ts";
import type { DocumentEntry } from "../mirror/entries.ts";
import { GET_OPTIONS, type GetOptions } from "./handle.ts";
import { ViewHandle } from "./live_view.ts";

/** The spaces that admit a principal. */
export class SpacesHandle extends ViewHandle<readonly SpaceEntry[]> {
  readonly #principal: DID;

  constructor(core: Core, principal: DID) {
    super(core);
    this.#principal = principal;
  }

  /** A change reaches the list a moment after its writer has the answer, so by default it asks the server. */
  override async get(options?: GetOptions): Promise<readonly SpaceEntry[]> {
    checkOptions(options, GET_OPTIONS, "get");
    return await super.get({ fresh: true, ...options });
  }

  protected get document(): { space: DID; name: DocumentName } {
    return { space: directoryOf(this.#principal), name: SPACES_VIEW };
  }

  protected shape({ copy }: DocumentEntry): [readonly SpaceEntry[], boolean] {
    return [spaceEntries(copy.value!), false];
  }
}
