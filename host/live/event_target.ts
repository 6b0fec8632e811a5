import { callSafely } from "../../protocol/async/listeners.ts";

/** A listener in the form of an object. */
interface ListenerObject {
  /** Takes each event. */
  handleEvent(event: Event): void;
}

/** A listener to the event called `Type`. */
export type Listener<Events, Type> =
  | ((event: Type extends keyof Events ? Events[Type] & Event : Event) => void)
  | ListenerObject
  | null;

/**
 * An `EventTarget` on which a listener that throws is logged. In Deno it would end the process.
 * @internal
 */
export class GuardedEventTarget<Events> extends EventTarget {
  readonly #guards = new WeakMap<object, (event: Event) => void>();
  #calls = 0;

  /** As on any `EventTarget`, with the event typed. */
  override addEventListener<Type extends (keyof Events & string) | (string & Record<never, never>)>(
    type: Type,
    listener: Listener<Events, Type>,
    options?: boolean | AddEventListenerOptions,
  ): void {
    super.addEventListener(type, listener && this.#guard(listener), options);
  }

  /** As on any `EventTarget`. */
  override removeEventListener<
    Type extends (keyof Events & string) | (string & Record<never, never>),
  >(
    type: Type,
    listener: Listener<Events, Type>,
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
