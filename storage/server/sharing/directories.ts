import type { Stop } from "../../../protocol/async/listeners.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { ValidationError } from "../../../protocol/errors/errors.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { isDirectory } from "../../../protocol/access/directory.ts";
import type { Context } from "../rounds/context.ts";
import type { Peer, Session } from "../sessions/session.ts";
import type { Store } from "../store/store.ts";
import { STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import type { Tasks } from "../rounds/tasks.ts";
import { View } from "../views/view.ts";
import type { ViewSource } from "../views/views.ts";

const PAGE = 1_024;

/** A principal's level in each space whose list names them. */
export async function readLevels(store: Store, principal: DID): Promise<Json> {
  const entries = await store.readMemberships(principal);
  return Object.fromEntries(entries.map(({ space, level }) => [space, level]));
}

/** The spaces whose lists name one principal. It is read once, and then follows the log of access. */
class DirectoryView extends View {
  readonly #owner: { tasks: Tasks; context: Context };
  readonly #principal: DID;
  protected readonly stop: Stop;
  #position: number | undefined;
  #queued: Promise<void> | undefined;

  constructor(owner: { tasks: Tasks; context: Context }, principal: DID, stop: Stop) {
    super();
    this.#owner = owner;
    this.#principal = principal;
    this.stop = stop;
  }

  /** Resolves when it shows all that has been logged so far. */
  refresh(): Promise<void> {
    return this.#queued ??= this.#owner.tasks.add(({ store }) => {
      this.#queued = undefined;
      return this.#read(store);
    }, this.#principal).catch(() => this.fail(STORE_UNAVAILABLE));
  }

  async #read(store: Store): Promise<void> {
    const grantee = this.#principal;
    const version = () => this.#owner.context.clock.token(9);
    if (this.#position === undefined) {
      // The position first: a change that falls between the two is then applied again, and not missed.
      const position = await store.lastAccessPosition(grantee);
      const levels = await readLevels(store, grantee);
      this.#position = position;
      return this.show([["set", [], levels]], version());
    }
    while (true) {
      const entries = await store.readAccessLog({ grantee, after: this.#position!, limit: PAGE });
      if (entries.length === 0) return;
      this.#position = entries.at(-1)!.position;
      this.show(
        entries.map(({ space, level }) => level ? ["set", [space], level] : ["delete", [space]]),
        version(),
      );
      if (entries.length < PAGE) return;
    }
  }
}

/** Makes each client's view of its own spaces. */
export class Directories implements ViewSource {
  readonly #owner: { tasks: Tasks; context: Context };
  readonly #open = new WeakMap<Peer, Set<DirectoryView>>();

  constructor(tasks: Tasks, context: Context) {
    this.#owner = { tasks, context };
  }

  audienceOf({ actor }: Session): string {
    return actor.key;
  }

  open({ actor: { principal }, peer, space }: Session, parameters: readonly Json[]): View {
    if (!isDirectory(space) || parameters.length > 0) {
      throw new ValidationError("Only a directory lists spaces", { code: "view" });
    }
    const views = this.#open.get(peer) ?? new Set();
    const unsubscribe = this.#owner.context.accessFeed.subscribe(principal, () => view.refresh());
    const view: DirectoryView = new DirectoryView(
      this.#owner,
      principal,
      () => views.delete(view) && unsubscribe(),
    );
    this.#open.set(peer, views.add(view));
    view.refresh();
    return view;
  }

  /** Holds a connection's next `sync` until its lists have what any server has committed. */
  catchUp(peer: Peer): void {
    for (const view of this.#open.get(peer) ?? []) {
      const ticket = peer.barriers.begin();
      view.refresh().then(() => peer.barriers.finish(ticket));
    }
  }
}
