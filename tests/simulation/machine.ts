import type { Receiver, ServerSocket } from "../../storage/endpoint/outbox.ts";
import { type ManualClock, SleepyClock } from "../support/manual_clock.ts";
import type { Acceptor } from "../support/network.ts";

/** One process, which can be suspended and killed. */
export class Machine {
  readonly clock: SleepyClock;
  /** What has arrived while it is suspended. */
  #missed: (() => void)[] | undefined;
  readonly #sockets = new Set<ServerSocket>();
  #dead = false;

  constructor(clock: ManualClock) {
    this.clock = new SleepyClock(clock);
  }

  get dead(): boolean {
    return this.#dead;
  }

  /** Runs `job` now, or when the process goes on, or never if that has ended. */
  readonly run = (job: () => void): void => {
    if (!this.#dead) this.#missed ? this.#missed.push(job) : job();
  };

  /** As `acceptor`, hearing nothing while suspended. */
  gated(acceptor: Acceptor): Acceptor {
    return {
      accept: (socket: ServerSocket) => {
        let receiver: Receiver;
        if (this.#dead) socket.close();
        this.#sockets.add(socket);
        this.run(() => receiver = acceptor.accept(socket));
        return {
          receive: (piece) => this.run(() => receiver.receive(piece)),
          fail: (error) => this.run(() => receiver.fail(error)),
          close: () => this.run(() => receiver.close()),
        };
      },
    };
  }

  suspend(): void {
    this.#missed ??= [];
    this.clock.sleep();
  }

  /** Its sockets are heard before its timers fire. */
  resume(): void {
    if (this.#dead) return;
    const missed = this.#missed;
    this.#missed = undefined;
    for (const job of missed ?? []) job();
    this.clock.wake();
  }

  kill(): void {
    this.#dead = true;
    for (const socket of this.#sockets) socket.close();
    this.clock.sleep();
  }
}
