/** An attempt to connect has ended, or the gate has found its server working again. */
export class ConnectSettledEvent extends Event {
  /** Whether the gate is connected. */
  readonly connected: boolean;
  /** Why the gate is not connected. */
  readonly error: unknown;

  /** Apps have no need to make one. */
  constructor(error: unknown) {
    super("connectsettled");
    this.connected = error === undefined;
    this.error = error;
  }
}

/** A request was answered with 403. It fires before the caller hears of it. */
export class ForbiddenEvent extends Event {
  /** The URL that was forbidden. */
  readonly url: string;

  /** Apps have no need to make one. */
  constructor(url: string) {
    super("forbidden");
    this.url = url;
  }
}

/** The events of an `AuthGate`, by type. */
export interface GateEvents {
  /** An attempt to connect has ended. */
  connectsettled: ConnectSettledEvent;
  /** A request was forbidden. */
  forbidden: ForbiddenEvent;
}
