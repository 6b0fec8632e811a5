// The handles on the views that only a space's owners may see.
import type { AccessExplanation } from "../../protocol/access/explanation.ts";
import type { AccessRecord, HistoryPage, HistoryRange } from "../../protocol/access/history.ts";
import type { Invite } from "../../protocol/access/invites.ts";
import type { WaitOptions } from "../../protocol/async/abortable.ts";
import { type DocumentName, viewName } from "../../protocol/document/document_name.ts";
import { type ErrorData, fromErrorData } from "../../protocol/errors/error_data.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { longerLimit } from "../../protocol/query/limits.ts";
import type { Core } from "../core/core.ts";
import type { DocumentEntry } from "../mirror/entries.ts";
import { ListHandle } from "./list_view.ts";
import { type LiveView, ViewHandle } from "./live_view.ts";

/** The newest records of a space's history of access, live. */
export interface LiveHistory extends LiveView<HistoryPage> {
  /** Adds `limit` older records, and resolves when they show. At the end it does nothing. */
  more(options?: WaitOptions): Promise<void>;
}

/** A view's content. It throws the denial that the server has put in the content's place. */
function contentOf<Content>({ copy }: DocumentEntry): Partial<Content> {
  const value = copy.value as Partial<Content> & { readonly error?: ErrorData };
  if (value.error) throw fromErrorData(value.error);
  return value;
}

export class InvitesHandle extends ViewHandle<readonly Invite[]> {
  protected readonly document: { readonly space: DID; readonly name: DocumentName };

  constructor(core: Core, space: DID) {
    super(core);
    this.document = { space, name: viewName("invites") };
  }

  protected shape(entry: DocumentEntry): [readonly Invite[], boolean] {
    const { invites = {} } = contentOf<{ invites: Record<string, Invite> }>(entry);
    return [Object.values(invites), false];
  }
}

export class ExplanationHandle extends ViewHandle<AccessExplanation> {
  protected readonly document: { readonly space: DID; readonly name: DocumentName };

  constructor(core: Core, space: DID, principal: DID) {
    super(core);
    this.document = { space, name: viewName("explanation", principal) };
  }

  protected shape(entry: DocumentEntry): [AccessExplanation, boolean] {
    return [contentOf<{ explanation: AccessExplanation }>(entry).explanation!, false];
  }
}

export class HistoryHandle extends ListHandle<HistoryPage> implements LiveHistory {
  readonly #space: DID;
  /** What it was made with. Its limit is the step by which it grows. */
  readonly #first: HistoryRange;
  #limit: number;

  constructor(core: Core, space: DID, range: HistoryRange) {
    super(core);
    this.#space = space;
    this.#first = range;
    this.#limit = range.limit;
  }

  protected get document(): { readonly space: DID; readonly name: DocumentName } {
    const { grantee } = this.#first;
    return {
      space: this.#space,
      name: viewName("history", this.#limit, ...grantee ? [grantee] : []),
    };
  }

  protected shape(entry: DocumentEntry): [HistoryPage, boolean] {
    type Content = { records: Record<string, AccessRecord>; more: boolean };
    const { records = {}, more } = contentOf<Content>(entry);
    const positions = Object.keys(records).sort((a, b) => Number(b) - Number(a));
    const items = positions.map((position) => records[position]);
    return [more ? { items, next: positions.at(-1) } : { items }, false];
  }

  protected longer(): [HistoryHandle, () => void] {
    const limit = longerLimit(this.#limit, this.#first.limit);
    const longer = new HistoryHandle(this.core, this.#space, { ...this.#first, limit });
    return [longer, () => this.#limit = limit];
  }
}
