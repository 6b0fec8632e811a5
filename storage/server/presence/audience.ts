import { toErrorData } from "../../../protocol/errors/error_data.ts";
import { overLimit } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Context } from "../rounds/context.ts";
import type { Session } from "../sessions/session.ts";
import type { FanOut } from "./fan_out.ts";
import { Pace } from "./pace.ts";
import { PeerView, publicIdOf, type ViewOwner, watchedTwice } from "./peer_view.ts";
import { Room } from "./room.ts";

interface Hooks {
  readonly fanOut: FanOut;
  /** The view of the member in this seat has ended. */
  removed(seat: number): void;
  emptied(): void;
}

/** The sessions that watch one room. It decides when they are due the room's changes. */
export class Audience implements ViewOwner {
  readonly room: Room = new Room();
  readonly #context: Context;
  readonly #hooks: Hooks;
  /** By public session id, oldest first. */
  readonly #views = new Map<string, PeerView>();
  readonly #pace: Pace;
  /** Whether the views have been queued for a change, and none has had its turn since. */
  #isQueued = false;

  constructor(context: Context, hooks: Hooks) {
    this.#context = context;
    this.#hooks = hooks;
    this.#pace = new Pace(context.clock, () => {
      for (const view of this.views) if (hooks.fanOut.add(view)) this.#isQueued = true;
    });
  }

  get views(): Iterable<PeerView> {
    return this.#views.values();
  }

  join(session: Session): PeerView {
    const { clock, settings, views: { memory } } = this.#context;
    const id = publicIdOf(session);
    if (this.#views.has(id)) throw watchedTwice();
    if (this.#views.size >= settings.limits.peersPerRoom) this.#makeRoom(session.actor.principal);
    const view = new PeerView(session, { id, epoch: clock.token(6), owner: this, memory });
    this.#views.set(id, view);
    return view;
  }

  set({ id, principal }: PeerView, text: string | undefined): void {
    const hasChanged = text === undefined
      ? this.room.delete(id) !== undefined
      : this.room.set(id, principal, text);
    if (hasChanged) this.#changed();
  }

  leave(view: PeerView): void {
    const { id } = view;
    this.#hooks.fanOut.forget(view);
    this.#views.delete(id);
    const seat = this.room.delete(id);
    if (this.#views.size === 0) {
      this.#pace.stop();
      this.#hooks.emptied();
    } else if (seat !== undefined) {
      this.#hooks.removed(seat);
      this.#changed();
    }
  }

  enqueue(view: PeerView): void {
    this.#hooks.fanOut.add(view);
  }

  turnCame(): void {
    this.#isQueued = false;
  }

  /** Changes that come before the fan-out share a tick. */
  #changed(): void {
    if (!this.#isQueued) this.#pace.request();
  }

  /** In a full room, the principal with the most sessions loses their newest, so that nobody is shut out. */
  #makeRoom(newcomer: DID): void {
    const error = overLimit("One more peer", "peersPerRoom", this.#views.size);
    const byPrincipal = Map.groupBy(this.views, ({ principal }) => principal);
    const most = byPrincipal.values().reduce((a, b) => b.length > a.length ? b : a);
    if (most.length <= (byPrincipal.get(newcomer)?.length ?? 0) + 1) throw error;
    most.at(-1)!.fail(toErrorData(error));
  }
}
