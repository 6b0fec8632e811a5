// What the comparison needs of each system. Servers and clients run in separate processes.
import type * as Y from "yjs";

export { sampleDocument } from "../support/sample_document.ts";

/** Every id is as long as a `did:key`. */
export const ID_LENGTH = 56;

/** The owner creates and writes. The reader may only read. */
export type User = "owner" | "reader";

export interface Client {
  /** Makes documents that both users can read, and returns their ids. Each is its own space. */
  create(count: number): Promise<string[]>;
  /** As `create`, in one space where a system has spaces. */
  createTogether(count: number): Promise<string[]>;
  /** Subscribes, and resolves once all are loaded. `changed` hears each later value of `n`. */
  watch(ids: readonly string[], changed?: (n: number) => void): Promise<void>;
  /** Sets `n` in a document that this client watches, and resolves on the server's acknowledgement. */
  write(id: string, n: number): Promise<void>;
  /** Called before a drop. Resolves when every watched document is current on a new connection. */
  reconnected(): Promise<void>;
  close(): Promise<void>;
}

/** One document that the reader is watching, and the means to take it away and give it back. */
export interface Sharing {
  /** Resolves when the reader's app knows that it has lost access. */
  revoke(): Promise<void>;
  /** Changes the document while the reader is out, and resolves on the acknowledgement. */
  edit(n: number): Promise<void>;
  /** Resolves when the reader's app sees the last edit. */
  regrant(): Promise<void>;
  close(): Promise<void>;
}

/** One person's copy of a shared Yjs document. */
export interface Editor {
  readonly doc: Y.Doc;
  /** Resolves when the server has acknowledged every edit that was made to `doc` so far. */
  acknowledged(): Promise<void>;
}

/** What a peer shares of itself. It is about as large as an editor's cursor. */
export interface Cursor {
  readonly round: number;
  readonly user: { readonly name: string; readonly color: string };
  readonly anchor: number;
  readonly head: number;
}

/** One person's connection, which has opened nothing yet. */
export interface Member {
  /** Resolves once the document has loaded. */
  edit(): Promise<Editor>;
  /** Joins the room's presence, and gives the function that sets this member's cursor. */
  appear(changed: (cursors: Iterable<Cursor>) => void): Promise<(cursor: Cursor) => void>;
  close(): Promise<void>;
}

/** One document that all its members may edit. */
export interface Room {
  /** Connects the member of that number. A `crowded` one is one of hundreds in its process. */
  connect(member: number, options?: { crowded?: boolean }): Promise<Member>;
}

export interface RoomOptions {
  readonly members: number;
  /** Has clients merge the edits of so many milliseconds, where that is an option. */
  readonly batch?: number;
}

/** The client side, which `systems/NAME.ts` exports as `system`. */
export interface System {
  readonly name: string;
  /**
   * Connects to `url` exactly, path included, and redials at once after a drop. A `crowded` client
   * is one of hundreds in its process.
   */
  connect?(url: string, user: User, options?: { crowded?: boolean }): Promise<Client>;
  /** With `throughGroup`, the reader is added to and removed from a team that the document's list has. */
  share?(url: string, options: { throughGroup: boolean }): Promise<Sharing>;
  room?(url: string, options: RoomOptions): Promise<Room>;
}

/** The server side, which `systems/NAME_server.ts` exports as `start`. It listens on 127.0.0.1. */
export type StartServer = (options: { port: number; folder: string }) => Promise<{
  readonly port: number;
  close(): Promise<void>;
}>;
