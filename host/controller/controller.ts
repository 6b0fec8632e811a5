import {
  type AccessList,
  firstList,
  type GrantOptions,
  type Level,
  type Members,
  membersOf,
} from "../../protocol/access/access_list.ts";
import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import type { Commit } from "../../protocol/document/commit.ts";
import { type DID, parseDID } from "../../protocol/identity/did.ts";
import { accessListName } from "../../protocol/document/document_name.ts";
import { ClosedError } from "../../protocol/errors/errors.ts";
import { copyJson, isJsonObject, type Json } from "../../protocol/json/json.ts";
import type { LinkStatus } from "../../protocol/wire/connection_status.ts";
import { checkFunction, checkOptions } from "../../protocol/input/options.ts";
import type { Page, Query } from "../../protocol/query/types.ts";
import { SharingCalls } from "../../protocol/access/calls.ts";
import type { HistoryOptions, HistoryPage } from "../../protocol/access/history.ts";
import type { Invite, InviteOptions, NewInvite } from "../../protocol/access/invites.ts";
import type { StorageManager } from "../../storage/replica/storage_manager.ts";
import type { Runtime } from "../../runner/runtime.ts";
import {
  additionOf,
  type CollectionPlace,
  pageReaderOf,
} from "../../runner/pieces/collection_places.ts";
import {
  type PlaceOptions,
  readerOf,
  type ReadOptions,
  writeOf,
} from "../../runner/pieces/document_places.ts";
import { healthCheck } from "./health_check.ts";
import { closeSpace, type ControllerOptions, openSpace } from "../../runner/pieces/open_space.ts";
import { LINK_OPTIONS, type LinkOptions, withStorage } from "../../worker/open_storage.ts";
import { type Derive, readSettled, watchSettled } from "../../runner/pieces/settled.ts";

/** Works on one space's pieces, documents and members from a script, with a runtime on the caller's own thread. */
export class PiecesController implements Disposable {
  /** The space that it controls. */
  readonly space: DID;
  readonly #runtime: Runtime<StorageManager>;
  readonly #url: string | URL;
  readonly #closed = new AbortController();
  readonly #sharing = new SharingCalls({
    commit: async (_input, options, build) => await this.#commit(build(), options),
    ask: (_space, question, options) =>
      this.#wait(options, () => this.#runtime.storage.ask(this.space, question)),
  });

  private constructor(runtime: unknown, space: DID, url: string | URL) {
    this.#url = url;
    this.#runtime = runtime as Runtime<StorageManager>;
    this.space = space;
  }

  /** Opens the space's session, and rejects with the `AuthorizationError` if that is refused. */
  static async initialize(options: ControllerOptions): Promise<PiecesController> {
    const known = [...LINK_OPTIONS, "space", "patterns", "deferSpaceCellSync"];
    checkOptions(options ?? null, known, "initialize");
    const space = parseDID(options.space, "space");
    return new PiecesController(await openSpace(space, options), space, options.url);
  }

  /** Creates a space that the identity owns, and returns its DID once it is durable. */
  static async createSpace(
    options: LinkOptions & { readonly grants?: Readonly<Record<string, Level>> },
  ): Promise<DID> {
    checkOptions(options ?? null, [...LINK_OPTIONS, "grants"], "createSpace");
    return await withStorage(
      options,
      (storage) => storage.createSpace(firstList(storage.principal, options.grants)),
    );
  }

  /** The state of the link to the server. */
  get status(): LinkStatus {
    return this.#runtime.storage.client.status;
  }

  /** Asks the server's `/health` once, and rejects with a `ConnectionError` unless it is well. */
  healthCheck(options?: WaitOptions): Promise<void> {
    return healthCheck(this.#url, options);
  }

  /** A document, or a place in one. `undefined` means absent: a denial of this space rejects. */
  async read(id: string, options: ReadOptions = {}): Promise<unknown> {
    return await this.#read(readerOf(this.#runtime, { space: this.space, id }, options), options);
  }

  /**
   * Calls `listener` with what `read` gives, and again after each change, across reconnects. It ends
   * only by rejecting: with a denial or another failure, what `listener` threw, or the signal's reason.
   */
  async watch(
    id: string,
    listener: (value: unknown) => void,
    options: ReadOptions = {},
  ): Promise<never> {
    checkFunction(listener, "watch");
    const derive = readerOf(this.#runtime, { space: this.space, id }, options);
    return await this.#watch(derive, listener, options);
  }

  /** Replaces a document, or a place in one, and resolves when that is durable. */
  async write(id: string, value: unknown, options: PlaceOptions = {}): Promise<void> {
    await this.#commit({ writes: [writeOf(id, { kind: "set", value }, options)] }, options);
  }

  /** Removes a document, or a place in one. */
  async delete(id: string, options: PlaceOptions = {}): Promise<void> {
    await this.#commit({ writes: [writeOf(id, { kind: "delete" }, options)] }, options);
  }

  /** Stores a new item in a collection, and resolves with its id when that is durable. */
  async add(collection: string, value: unknown, options: CollectionPlace = {}): Promise<string> {
    const [id, commit] = additionOf(this.#runtime, { collection, value }, options);
    await this.#commit(commit, options);
    return id;
  }

  /** A page of a collection's items. */
  async query(
    collection: string,
    query?: Query,
    options: CollectionPlace = {},
  ): Promise<Page<unknown>> {
    const derive = pageReaderOf(this.#runtime, { space: this.space, collection, query }, options);
    return await this.#read(derive, options) as Page<unknown>;
  }

  /** Calls `listener` with what `query` gives, and again after each change. It ends as `watch` does. */
  async watchQuery(
    collection: string,
    query: Query,
    listener: (page: Page<unknown>) => void,
    options: CollectionPlace = {},
  ): Promise<never> {
    checkFunction(listener, "watchQuery");
    const derive = pageReaderOf(this.#runtime, { space: this.space, collection, query }, options);
    return await this.#watch(derive, listener, options);
  }

  /** Who is on the space's access list. */
  async members(options?: WaitOptions): Promise<Members> {
    const list = await this.read(accessListName(this.space).slice(1), options);
    return membersOf(isJsonObject(list) ? list as AccessList : {});
  }

  /** Gives a principal, or with `"*"` everyone else, a level. It can also lower one. */
  grant(
    principal: string,
    level: Level,
    options?: GrantOptions & WaitOptions,
  ): Promise<void> {
    return this.#sharing.grant({ space: this.space, principal, level }, options);
  }

  /** Removes a principal. A member may remove themselves. */
  revoke(principal: string, options?: WaitOptions): Promise<void> {
    return this.#sharing.revoke(this.space, principal, options);
  }

  /** Makes an invite, which lets whoever has its token join. It needs OWNER. */
  createInvite(options?: InviteOptions & WaitOptions): Promise<NewInvite> {
    return this.#sharing.createInvite(this.space, options);
  }

  /** The invites that can still be accepted, oldest first. It needs OWNER. */
  invites(options?: WaitOptions): Promise<readonly Invite[]> {
    return this.#sharing.invites(this.space, options);
  }

  /** Withdraws an invite, by its id or its token. It needs OWNER. */
  withdrawInvite(invite: string, options?: WaitOptions): Promise<void> {
    return this.#sharing.withdrawInvite(this.space, invite, options);
  }

  /** Who granted or revoked what, and when, newest first. It needs OWNER. */
  accessHistory(options?: HistoryOptions & WaitOptions): Promise<HistoryPage> {
    return this.#sharing.accessHistory(this.space, options);
  }

  /** Erases the space and all that it holds, for every member. Only an OWNER may. */
  deleteSpace(options?: WaitOptions): Promise<void> {
    return this.#sharing.deleteSpace(this.space, options);
  }

  /** Whether the server runs the patterns, so that this needs none. */
  get isServed(): boolean {
    return this.#runtime.storage.speculates;
  }

  /** The name of each piece's pattern, by the piece's id. */
  async list(options?: WaitOptions): Promise<Record<string, string>> {
    const index = this.#runtime.cell<Json>(this.space, "pieces");
    return await this.#read(() => index.get(), options) as Record<string, string> ?? {};
  }

  /** Stores a new piece, and returns its id. Give the id `"root"` to make the space's root. */
  async create(
    pattern: string,
    piece: { id?: string; state?: unknown } & WaitOptions = {},
  ): Promise<string> {
    checkOptions(piece, ["id", "state", "signal"], "create");
    const { id = this.#runtime.clock.token(12), state = {} } = piece;
    const action = { pattern, state: copyJson(state, []) };
    await this.#wait(piece, () => this.#runtime.act({ space: this.space, id }, action));
    return id;
  }

  /** The current value of one of a piece's outputs, or `undefined` if there is no such piece. */
  get(id: string, output: string, options?: WaitOptions): Promise<unknown> {
    const { pieces } = this.#runtime;
    return this.#read(() => pieces.outputOf(this.space, id, output), options);
  }

  /** Sends an event to one of a piece's handlers, and resolves with its result once that is durable. */
  async call(
    id: string,
    handler: string,
    event?: unknown,
    options?: WaitOptions,
  ): Promise<unknown> {
    const call = { handler, event: event === undefined ? undefined : copyJson(event, []) };
    return await this.#wait(options, () => this.#runtime.act({ space: this.space, id }, call));
  }

  /** Disconnects. Calls that have not been answered reject. */
  close(): void {
    this.#closed.abort(new ClosedError("The controller was closed"));
    closeSpace(this.#runtime);
  }

  /** The same as `close`. */
  [Symbol.dispose](): void {
    this.close();
  }

  /** A wait that also ends when the controller is closed. */
  #until(options: WaitOptions | undefined): { signal: AbortSignal } {
    const { signal } = this.#closed;
    return { signal: options?.signal ? AbortSignal.any([options.signal, signal]) : signal };
  }

  #wait<T>(options: WaitOptions | undefined, job: () => Promise<T>): Promise<T> {
    return abortable(this.#until(options), job);
  }

  #read(derive: Derive, options?: WaitOptions): Promise<unknown> {
    return readSettled(this.#runtime, { space: this.space, derive }, this.#until(options));
  }

  #watch<T>(derive: Derive, listener: (value: T) => void, options: WaitOptions): Promise<never> {
    const { space } = this;
    return watchSettled(this.#runtime, { space, derive, listener }, this.#until(options));
  }

  #commit(commit: Commit, options?: WaitOptions): Promise<void> {
    return this.#wait(
      options,
      async () => void await this.#runtime.storage.commit(this.space, commit),
    );
  }
}
