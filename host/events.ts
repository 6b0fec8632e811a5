import { callSafely } from "../protocol/async/listeners.ts";
import type { DID } from "../protocol/did.ts";
import type { PosternError } from "../protocol/errors.ts";

/** The server's verdict on a space has changed. Every handle of the space already shows it. */
export class SpaceAccessEvent extends Event {
  /** The space concerned. */
  readonly space: DID;

  /** Apps have no need to make one. */
  constructor(type: "spaceaccesslost" | "spaceaccessrestored", space: DID) {
    super(type);
    this.space = space;
  }
}

/** A write has failed and was rolled back. */
export class WriteFailedEvent extends Event {
  /** Its `input` says which write, and its `outcome` whether it can have been applied. */
  readonly error: PosternError;

  /** Apps have no need to make one. */
  constructor(error: PosternError) {
    super("writefailed");
    this.error = error;
  }
}

/** The events of a `RuntimeClient`, by type. */
export interface ClientEvents {
  /** The server has refused a space, or taken it away. */
  spaceaccesslost: SpaceAccessEvent;
  /** A refused space has been admitted. */
  spaceaccessrestored: SpaceAccessEvent;
  /** A write has failed. */
  writefailed: WriteFailedEvent;
}

/** A listener in the form of an object. */
export interface ListenerObject {
  /** Takes each event. */
  handleEvent(event: Event): void;
}

/** A listener to the event called `Type`. */
export type ClientListener<Type extends string> =
  | ((event: Type extends keyof ClientEvents ? ClientEvents[Type] : Event) => void)
  | ListenerObject
  | null;

/** An `EventTarget` on which a listener that throws is logged. In Deno it would end the process. */
export class ClientEventTarget extends EventTarget {
  readonly #guards = new WeakMap<object, (event: Event) => void>();
  #calls = 0;

  /** As on any `EventTarget`, with the event typed. */
  override addEventListener<Type extends keyof ClientEvents | (string & Record<never, never>)>(
    type: Type,
    listener: ClientListener<Type>,
    options?: boolean | AddEventListenerOptions,
  ): void {
    super.addEventListener(type, listener && this.#guard(listener), options);
  }

  /** As on any `EventTarget`. */
  override removeEventListener<Type extends keyof ClientEvents | (string & Record<never, never>)>(
    type: Type,
    listener: ClientListener<Type>,
    options?: boolean | EventListenerOptions,
  ): void {
    super.removeEventListener(type, listener && this.#guard(listener), options);
  }

  /** Dispatches an event, and returns whether anyone was listening. */
  protected announce(event: Event): boolean {
    const before = this.#calls;
    this.dispatchEvent(event);
    return this.#calls > before;
  }

  #guard(listener: ((event: never) => void) | ListenerObject): (event: Event) => void {
    const guard = this.#guards.get(listener) ?? ((event: Event) => {
      this.#calls++;
      callSafely(() =>
        typeof listener === "function"
          ? listener.call(this, event as never)
          : listener.handleEvent(event)
      );
    });
    // A listener's `signal` makes Deno call `removeEventListener` with the guard itself.
    this.#guards.set(listener, guard).set(guard, guard);
    return guard;
  }
}
