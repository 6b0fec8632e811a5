import { parentKey } from "../../protocol/access/grantees.ts";
import { accessListName, documentName } from "../../protocol/document/document_name.ts";
import { AuthorizationError, quote } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { isChildDID, rootOf } from "../../protocol/identity/space_did.ts";
import { ALLOCATION_PREFIX } from "../../protocol/pieces/pieces.ts";
import {
  type SpaceName,
  type SpaceRecord,
  verifyRecord,
} from "../../protocol/pieces/space_record.ts";
import { currentReader } from "../cells/address.ts";
import type { CellRuntime } from "../cells/cell_runtime.ts";
import { isOwnPlace } from "../cells/link_rule.ts";

/** How many results are remembered. A forgotten one is worked out again. */
const MAX_KEPT = 10_000;

const keyOf = ({ space, signature }: SpaceRecord, { caller, name }: SpaceName): string =>
  JSON.stringify([caller, name, space, signature]);

/** A name, and the parent that the running code wants its space to have. */
export interface WantedSpace extends SpaceName {
  readonly parent: DID | undefined;
}

/** Keeps a record that a member has planted from steering `inSpace`. */
export class RecordChecks {
  readonly #runtime: CellRuntime;
  readonly #verified = new Map<string, boolean>();

  constructor(runtime: CellRuntime) {
    this.#runtime = runtime;
  }

  /**
   * Throws unless the running code may use a record. If that is not known yet, returns the work to
   * finish before asking again, or `"loading"` if the code has come to wait for a document.
   */
  check(record: SpaceRecord, name: WantedSpace): (() => Promise<void>) | "loading" | undefined {
    const { serves, speculates, principal } = this.#runtime.storage;
    // Only the server writes records where it runs the patterns, and it never names a home.
    if ((serves || speculates) && record.space !== principal) return undefined;
    const verified = typeof record.signature === "string" &&
      this.#verified.get(keyOf(record, name));
    if (verified === undefined) {
      return async () => this.remember(record, name, await verifyRecord(record, name));
    }
    if (verified && !name.parent || this.#isAccepted(record, name)) return undefined;
    const fits = verified && this.#isChild(record.space, name.parent!);
    if (fits !== false) return fits ? undefined : "loading";
    const id = quote(ALLOCATION_PREFIX + name.name);
    const cause = verified
      ? `The space for the name ${quote(name.name)} is not a child of ${name.parent}: a member ` +
        `planted the record ${id}, or the name was first used without that parent`
      : `Nothing shows that ${record.space} was made for the name ${quote(name.name)}: a member ` +
        `planted the record ${id}, or an earlier release wrote it`;
    throw new AuthorizationError(
      `${cause}. If it is the right space, store { space } under that id in the scope "user". ` +
        `If not, delete the record`,
      { code: "link", space: name.caller },
    );
  }

  remember(record: SpaceRecord, name: SpaceName, isValid: boolean): void {
    if (this.#verified.size >= MAX_KEPT) this.#verified.delete(this.#verified.keys().next().value!);
    this.#verified.set(keyOf(record, name), isValid);
  }

  /**
   * Whether a space has this parent, or `undefined` while its list is loading. Its maker could sign
   * any claim, so only its DID and its list count. A denied space can't be read or written anyway.
   */
  #isChild(space: DID, parent: DID): boolean | undefined {
    if (!isChildDID(space) || rootOf(space) !== rootOf(parent)) return false;
    const list = currentReader(this.#runtime).view(space, accessListName(space));
    if (list) return list.peek([parentKey(parent)]) !== undefined;
    return this.#runtime.storage.spaceAccessError(space) ? true : undefined;
  }

  /** Whether the principal stands behind a record: nobody else could write it, or they have a copy. */
  #isAccepted({ space }: SpaceRecord, { caller, name }: SpaceName): boolean {
    if (isOwnPlace(this.#runtime, { space: caller, scope: "space" })) return true;
    const reader = currentReader(this.#runtime);
    const copy = documentName(ALLOCATION_PREFIX + name, "user");
    const accepted = reader.view(caller, copy)?.peek(["space"]);
    reader.depend(caller, copy, ["space"]);
    return accepted === space;
  }
}
