import { createHash } from "node:crypto";
import { ValidationError } from "../../../protocol/errors/errors.ts";
import type { Session, Watch } from "../sessions/session.ts";
import { SessionView } from "../views/session_view.ts";
import type { ViewMemory } from "../views/view_memory.ts";
import type { Room } from "./room.ts";

/** A client is sent no presence while more bytes than this are on their way to it. */
const BACKLOG = 64 * 1024;

/** What a peer's view needs of its room. */
export interface ViewOwner {
  readonly room: Room;
  /** Gives the peer a value as JSON, or takes it away. */
  set(view: PeerView, text: string | undefined): void;
  leave(view: PeerView): void;
  /** Has `sendLatest` called soon. */
  enqueue(view: PeerView): void;
  /** One of its views has come to the front of the queue. */
  turnCame(): void;
}

/** A session's id as others see it. It is the same on every server, and hides the client's own id. */
export function publicIdOf({ actor, space }: Session): string {
  return createHash("sha256").update(`presence ${space} ${actor.key}`).digest("base64url")
    .slice(0, 16);
}

/** One session's view of a room. It takes that session's value, and sends it the others'. */
export class PeerView extends SessionView {
  readonly id: string;
  readonly owner: ViewOwner;
  /** How long the lists in the client's copy are. */
  seatsSent = 0;
  /** Keeps its versions apart from those of the session's earlier views. */
  readonly #epoch: string;
  #messages = 0;
  /** The room's revision that the client has been sent. */
  #sent: number | undefined;
  /** Its whole value, while that is being delivered. */
  #document = "";
  #charged = 0;
  #isWatched = false;

  constructor(
    session: Session,
    options: { id: string; epoch: string; owner: ViewOwner; memory: ViewMemory },
  ) {
    super(session, options.memory);
    this.id = options.id;
    this.#epoch = options.epoch;
    this.owner = options.owner;
  }

  /** Whether its client has yet to take much of what it was sent. */
  get isBehind(): boolean {
    return this.session.peer.socket.backlog > BACKLOG;
  }

  override add(watch: Watch): void {
    if (this.#isWatched) throw watchedTwice();
    this.#isWatched = true;
    super.add(watch);
    this.owner.enqueue(this);
    this.inputChanged(watch);
  }

  override inputChanged({ input: text }: Watch): void {
    this.owner.set(this, text);
    if (text) this.#chargeAtLeast(text.length);
  }

  /** Brings the client up to date. Returns how many characters that took. */
  sendLatest(): number {
    const { room } = this.owner;
    if (this.#sent === room.revision) return 0;
    const since = this.#sent;
    this.#sent = room.revision;
    this.seatsSent = room.length;
    const text = since === undefined
      ? this.#document = room.documentFor(this.id)
      : room.patchSince(since);
    this.#send(text);
    this.#document = "";
    // An HTTP request keeps its copy of the room in this process.
    if (this.session.peer.isInProcess && this.isOpen) this.#chargeAtLeast(room.size);
    return text.length;
  }

  /** Sends removals ahead of their turn. The next patch repeats them, which does no harm. */
  sendRemovals(patch: string): void {
    if (this.isBehind) return;
    if (this.owner.room.hasShrunkSince(this.#sent!)) this.sendLatest();
    else this.#send(patch);
  }

  protected override text(): string {
    return this.#document;
  }

  protected override stop(): void {
    super.stop();
    this.owner.leave(this);
  }

  #chargeAtLeast(length: number): void {
    if (length > this.#charged) this.charge(this.#charged = length);
  }

  #send(patch: string): void {
    this.announce(patch, `${this.#epoch}${++this.#messages}`);
  }
}

export function watchedTwice(): ValidationError {
  return new ValidationError("This session is in that room already", { code: "view" });
}
