// The types of the calls that a client can make on a server. The server's table has a row for each.
import type { Members } from "../access/access_list.ts";
import type { AccessExplanation } from "../access/explanation.ts";
import type { SpaceEntry } from "../access/directory.ts";
import type { HistoryPage, HistoryRange } from "../access/history.ts";
import type { Invite } from "../access/invites.ts";
import type { ListingOptions, ListingPage, ListingRange, RootSpace } from "../access/listings.ts";
import type { CollectedBlobs, CollectOptions, ListedBlob } from "../blobs/listing.ts";
import type { ExportedList, ExportPage } from "../document/export.ts";
import type { ChangePage, PageRequest } from "../feed/page.ts";
import type { FirstAnswer, KeyedRequest } from "../document/idempotency.ts";
import type { DID } from "../identity/did.ts";
import type { SliceRange, UnmigratedPage } from "../migration/types.ts";

/**
 * Each kind of call, as a function from its arguments to its result. A call needs no session, and
 * is sent again until it is answered, so it must be safe to repeat.
 */
interface ServerCalls {
  accept(args: { readonly secret: string }): SpaceEntry;
  firstAnswer(args: KeyedRequest): FirstAnswer | undefined;
  invites(args: object): readonly Invite[];
  history(args: HistoryRange): HistoryPage;
  explain(args: { readonly principal: DID }): AccessExplanation;
  members(args: object): Members;
  spaces(args: { readonly principal?: DID }): readonly SpaceEntry[];
  roots(args: ListingRange): ListingPage<RootSpace>;
  allSpaces(args: ListingRange): ListingPage<RootSpace>;
  disabled(args: ListingRange): ListingPage<DID>;
  disable(args: { readonly principal: DID; readonly disabled: boolean }): void;
  blobs(args: ListingOptions): ListingPage<ListedBlob>;
  collectBlobs(
    args: CollectOptions & { readonly after?: string },
  ): CollectedBlobs & { readonly next?: string };
  changes(args: PageRequest): ChangePage;
  allChanges(args: PageRequest): ChangePage;
  export(args: { readonly after?: string }): ExportPage;
  exportList(args: { readonly withAncestors?: boolean }): ExportedList;
  unmigrated(args: SliceRange & { readonly version: number }): UnmigratedPage;
  doubtUnsent(args: object): void;
}

export type CallKind = keyof ServerCalls;
export type CallArguments<Kind extends CallKind> = Parameters<ServerCalls[Kind]>[0];
export type CallResult<Kind extends CallKind> = ReturnType<ServerCalls[Kind]>;

/** A call as it is sent: its kind, beside its arguments. */
export interface ServerCall {
  readonly kind: string;
}

export function serverCall<Kind extends CallKind>(
  kind: Kind,
  args: CallArguments<Kind>,
): ServerCall {
  return { ...args, kind };
}
