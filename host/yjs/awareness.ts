import { Awareness } from "y-protocols/awareness";
import type { Doc } from "yjs";
import type { Stop } from "../../protocol/async/listeners.ts";
import { oncePerTick } from "../../protocol/async/once_per_tick.ts";
import { isJsonObject, type Json, memberOf } from "../../protocol/json/json.ts";
import type { Peer } from "../../protocol/presence/peers.ts";
import type { Presence } from "../handles/presence.ts";
import { peerState } from "./awareness_state.ts";

/** A peer that the awareness shows, and the presence value that its state was made from. */
interface Shown {
  readonly id: number;
  readonly value: unknown;
}

/** Yjs gives a document an id of 32 bits, so no peer's id is ever the local one. */
const FIRST_PEER_ID = 2 ** 32;

/**
 * The `y-protocols` awareness of `doc`, over a room of presence. It ends with `doc`.
 *
 * A peer's id is given out here, one for each session, so no peer can claim another's. Each peer's
 * state has the `principal` that the server stamped on it.
 */
export class PresenceAwareness extends Awareness {
  readonly #room: Presence;
  readonly #stop: Stop;
  #shown = new Map<string, Shown>();
  #nextId = FIRST_PEER_ID;
  #isDestroyed = false;

  constructor(doc: Doc, room: Presence) {
    super(doc);
    // Presence says when a peer has gone, so states need neither renewal nor a timeout.
    clearInterval(this._checkInterval);
    this.#room = room;
    // A write tells every listener of what has arrived, even in the middle of an editor's update,
    // when that editor can't take another.
    this.#stop = room.subscribe(oncePerTick(() => this.#isDestroyed || this.#show(this.#peers)));
    this.#show(this.#peers);
  }

  /** Throws, and keeps the former state, if `state` is too large for presence. */
  override setLocalState(state: Record<string, unknown> | null): void {
    // The base class sets an empty state before this one's fields exist.
    if (#room in this && !this.#isDestroyed) this.#publish(state);
    super.setLocalState(state);
  }

  /** Leaves the room, and removes every peer. */
  override destroy(): void {
    if (this.#isDestroyed) return;
    this.#isDestroyed = true;
    this.#stop();
    // A client has one value in a room, which another binding of the same text may have set since.
    const own = this.#peers.find(({ isSelf }) => isSelf);
    if (!own || memberOf(own.value as Json, "clientID") === this.clientID) this.#room.clear();
    this.#show([]);
    super.destroy();
  }

  get #peers(): readonly Peer[] {
    const { state } = this.#room;
    return state.status === "ready" ? state.value : [];
  }

  #publish(state: Record<string, unknown> | null): void {
    if (state === null) this.#room.clear();
    // Editors put instances of classes in a state, and count on JSON to make them plain.
    else this.#room.set({ clientID: this.clientID, state: JSON.parse(JSON.stringify(state)) });
  }

  #show(peers: readonly Peer[]): void {
    const [before, shown] = [this.#shown, this.#shown = new Map<string, Shown>()];
    const [added, updated]: number[][] = [[], []];
    for (const peer of peers) {
      const state = memberOf(peer.value as Json, "state");
      if (peer.isSelf || !isJsonObject(state)) continue;
      const known = before.get(peer.session);
      const id = known?.id ?? this.#nextId++;
      before.delete(peer.session);
      shown.set(peer.session, { id, value: peer.value });
      if (known?.value === peer.value) continue;
      const clock = (this.meta.get(id)?.clock ?? 0) + 1;
      this.states.set(id, peerState(state, peer.principal, this.doc));
      this.meta.set(id, { clock, lastUpdated: Date.now() });
      (known ? updated : added).push(id);
    }
    const removed = [...before.values()].map(({ id }) => id);
    for (const id of removed) {
      this.states.delete(id);
      this.meta.delete(id);
    }
    if (added.length + updated.length + removed.length === 0) return;
    for (const event of ["change", "update"]) this.emit(event, [{ added, updated, removed }, this]);
  }
}
