import type { Demand, FromRuntime } from "../../protocol/threads/serving_messages.ts";
import type { Shared } from "./actor_storage.ts";
import { Derivation } from "./derivation.ts";

/** Each round of a fence lets outputs load the documents that they have newly come to read. */
const MAX_ROUNDS = 8;

/** The outputs that clients watch, and the fences by which a client waits for its own to be current. */
export class Derivations {
  readonly #shared: Shared;
  readonly #send: (message: FromRuntime) => void;
  readonly #byId = new Map<number, Derivation>();
  readonly #byClient = new Map<number, Set<Derivation>>();
  /** For each client whose fences are being answered, how many wait for the next pass. */
  readonly #fencesDue = new Map<number, number>();

  constructor(shared: Shared, send: (message: FromRuntime) => void) {
    this.#shared = shared;
    this.#send = send;
  }

  demand(id: number, demand: Demand): void {
    const derivation = new Derivation(
      this.#shared,
      { id, demand },
      (patch) => this.#send(["output", id, patch]),
    );
    this.#byId.set(id, derivation);
    const ofClient = this.#byClient.get(demand.client) ?? new Set();
    this.#byClient.set(demand.client, ofClient.add(derivation));
  }

  release(id: number): void {
    const derivation = this.#byId.get(id);
    if (!derivation) return;
    derivation.close();
    this.#byId.delete(id);
    const { client } = derivation.demand;
    const ofClient = this.#byClient.get(client)!;
    if (ofClient.delete(derivation) && ofClient.size === 0) this.#byClient.delete(client);
  }

  async fence(client: number): Promise<void> {
    const due = this.#fencesDue.get(client);
    this.#fencesDue.set(client, (due ?? 0) + 1);
    if (due !== undefined) return;
    for (let count; (count = this.#fencesDue.get(client));) {
      this.#fencesDue.set(client, 0);
      await this.#catchUp([...this.#byClient.get(client) ?? []]);
      while (count-- > 0) this.#send(["fenced", client]);
    }
    this.#fencesDue.delete(client);
  }

  async #catchUp(derivations: readonly Derivation[]): Promise<void> {
    // A client's next `get()` of a failed output sends a fence, so this is where it is retried.
    for (const derivation of derivations) derivation.retry();
    const { client } = this.#shared.confirmed;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      await Promise.all(derivations.map(({ demand }) => client.barrier(demand.space)));
      const whole = await Promise.all(derivations.map((derivation) => derivation.flush()));
      if (whole.every(Boolean)) return;
    }
  }
}
