/**
 * What patterns are written with. Patterns are the app's own trusted code, and run in its worker.
 *
 * @module
 */
export type { Access, Level, Members } from "../../protocol/access/access_list.ts";
export { type DID, isWellFormedDID } from "../../protocol/identity/did.ts";
export { isLink, type Link } from "../../protocol/document/link.ts";
export type { InvalidItem, Item, Page, Query } from "../../protocol/query/types.ts";
export type { CountByQuery, CountQuery, Counts } from "../../protocol/count/types.ts";
export type { FieldValue, ViewEvent } from "../../protocol/pieces/render_messages.ts";
export {
  type Migration,
  versioned,
  type VersionedOptions,
} from "../../protocol/schema/versioned.ts";
export { For } from "../render/builtins.ts";
export type { Child, Component, ElementProps } from "../render/vnode.ts";
export { clearSpaceAccess, grantSpaceAccess, revokeSpaceAccess } from "./access_changes.ts";
export { type Attachments, attachments, type AttachmentsOptions } from "./attachments.ts";
export { type Collection, collection, type CollectionOptions } from "./collection.ts";
export { computed, lift } from "./computed.ts";
export { follow, type LinkCheck, type LinkTarget } from "./follow.ts";
export { handler, type HandlerOptions } from "./handler.ts";
export { inGroup } from "./in_group.ts";
export type { LivePage } from "./page.ts";
export type { LiveSubtreePage, SubtreeCollection } from "./subtree.ts";
export type { SpaceItem, SubtreePage } from "../../protocol/across/types.ts";
export {
  type InSpaceOptions,
  type Pattern,
  pattern,
  type PatternOptions,
  type StateOf,
} from "./pattern.ts";
export { type Presence, presence, type PresenceOptions } from "./presence.ts";
export type { Peer } from "../../protocol/presence/peers.ts";
export { refuse } from "./refuse.ts";
export {
  currentPrincipal,
  spaceAccess,
  spaceAccessOf,
  spaceMembers,
  spaceOf,
} from "./space_access.ts";
export type { Cell, Computed, Handler, Storable, Target } from "./types.ts";
