import { directoryOfTree } from "../../../protocol/access/directory.ts";
import type { Listing } from "../../../protocol/across/listing.ts";
import { oncePerTick } from "../../../protocol/async/once_per_tick.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import { isDenial, type PosternError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { Draft } from "../../../protocol/json/draft.ts";
import type { ClientMessage } from "../../../protocol/wire/client_messages.ts";
import type { ServerMessage } from "../../../protocol/wire/server_messages.ts";
import type { MemoryServer } from "../memory_server.ts";
import { callerOf, type Exchange } from "./exchange.ts";
import { InProcessConnection } from "./in_process_connection.ts";
import type { Watcher } from "./watch.ts";

/** A value that is made of a listing, and of one view in each space that it names. */
export interface SubtreeValue {
  readonly listing: DocumentName;
  /** The view in a space that has `count` of the page's items. */
  viewIn(space: DID, count: number): DocumentName;
  /** The value, or `undefined` while some view is behind. A draft is replaced whenever it changes. */
  of(listing: Listing, views: ReadonlyMap<DID, Draft>): object | undefined;
}

/** One space's session and its one watch, which have the same number. */
interface Part {
  readonly id: number;
  readonly name: DocumentName;
  draft?: Draft;
  isDenied?: true;
}

const LISTING = 1;

/** Watches a value across the spaces under the one that a request names, as its bearer, on one connection. */
export class SubtreeWatch {
  readonly #connection: InProcessConnection;
  readonly #principal: DID;
  readonly #value: SubtreeValue;
  readonly #watcher: Omit<Watcher, "changed"> & { changed(value: object): void };
  readonly #listing: Part;
  readonly #parts = new Map<DID, Part>();
  readonly #byId = new Map<number, Part>();
  readonly #updateSoon = oncePerTick(() => this.#update());
  #lastId = LISTING;
  #isOver = false;

  constructor(
    server: MemoryServer,
    exchange: Exchange,
    value: SubtreeValue,
    watcher: Omit<Watcher, "changed"> & { changed(value: object): void },
  ) {
    const caller = callerOf(exchange);
    this.#principal = caller.principal;
    this.#value = value;
    this.#watcher = watcher;
    this.#byId.set(LISTING, this.#listing = { id: LISTING, name: value.listing });
    const requests = [{ type: "watch", watches: [[LISTING, LISTING, value.listing]] } as const];
    this.#connection = new InProcessConnection(
      server,
      { ...caller, space: directoryOfTree(caller.space), requests },
      { backlog: watcher.backlog, message: (message) => this.#hear(message), ended: watcher.ended },
    );
  }

  readonly stop = (): void => {
    this.#isOver = true;
    queueMicrotask(() => this.#connection.close());
  };

  #hear(message: ServerMessage): void {
    this.#updateSoon();
    if (message.type === "synced") {
      // The listing has taken in the revokes by now, so a space that it still names has been granted again.
      for (const [space, part] of this.#parts) if (part.isDenied) this.#close(space, part);
      return;
    }
    const part = this.#byId.get(
      "watch" in message ? message.watch : "session" in message ? message.session as number : 0,
    );
    if (!part) return;
    if (message.type === "watch/document") part.draft = new Draft(message.value);
    else if (message.type === "watch/change") {
      part.draft!.apply(message.patch);
      part.draft = new Draft(part.draft!.value);
    } else if (message.type === "watch/refused") {
      this.#watcher.refused(fromErrorData(message.error));
    } else if (message.type === "session/revoked") this.#lose(part);
    else if (message.type === "session/refused") {
      const error: PosternError = fromErrorData(message.error);
      if (isDenial(error)) this.#lose(part);
      else if (error.retriable) this.#watcher.ended(error);
      else this.#watcher.refused(error);
    }
  }

  #lose(part: Part): void {
    part.draft = undefined;
    part.isDenied = true;
    queueMicrotask(() => this.#connection.send([{ type: "sync" }]));
  }

  #update(): void {
    const listing = this.#listing.draft?.value as Listing | undefined;
    if (!listing || this.#isOver) return;
    const wanted = new Map(
      (Object.entries(listing.counts) as [DID, number][])
        .map(([space, count]) => [space, this.#value.viewIn(space, count)]),
    );
    for (const [space, part] of this.#parts) {
      if (wanted.get(space) !== part.name) this.#close(space, part);
    }
    this.#open([...wanted].filter(([space]) => !this.#parts.has(space)));
    const views = new Map<DID, Draft>();
    for (const [space, { draft }] of this.#parts) if (draft) views.set(space, draft);
    const value = views.size === wanted.size && this.#value.of(listing, views);
    if (value) this.#watcher.changed(value);
  }

  #open(views: readonly [DID, DocumentName][]): void {
    if (views.length === 0) return;
    const parts = views.map(([space, name]) => {
      const part = { id: ++this.#lastId, name };
      this.#parts.set(space, part);
      this.#byId.set(part.id, part);
      return { space, ...part };
    });
    const sessions = parts.map(({ id, space }) => [id, space] as const);
    const requests: ClientMessage[] = [
      {
        type: "session.open",
        principal: this.#principal,
        id: crypto.randomUUID(),
        attempt: 0,
        sessions,
      },
      { type: "watch", watches: parts.map(({ id, name }) => [id, id, name]) },
    ];
    this.#connection.send(requests);
  }

  #close(space: DID, { id }: Part): void {
    this.#parts.delete(space);
    this.#byId.delete(id);
    queueMicrotask(() => this.#connection.send([{ type: "session.close", session: id }]));
  }
}
