import { Counts } from "../../../protocol/util/counts.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { overLimit } from "../../../protocol/errors/errors.ts";
import type { Context } from "../rounds/context.ts";

/** Holds each principal's HTTP requests to the rate of one socket, averaged over a heartbeat. */
export class RequestRates {
  readonly #context: Context;
  readonly #counts = new Counts<DID>();
  #period = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  charge(principal: DID): void {
    const { clock, settings: { limits: { requestsPerSecond }, timing: { heartbeat } } } =
      this.#context;
    const period = Math.floor(clock.now() / heartbeat);
    if (period !== this.#period) this.#counts.clear();
    this.#period = period;
    const count = this.#counts.add(principal);
    if (count <= Math.ceil(requestsPerSecond * heartbeat / 1000)) return;
    throw overLimit("The rate of requests", "requestsPerSecond", requestsPerSecond, true);
  }
}
