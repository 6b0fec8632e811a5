import type { DID, RuntimeClient } from "../../mod.ts";
import { Latch } from "./latch.ts";

/** Clients that each subscribe to a document in some spaces, and so learn when they lose or regain them. */
export class Audience implements Disposable {
  readonly #latch = new Latch();
  readonly #stops: (() => void)[] = [];
  #isDenialExpected = false;

  static async open(clients: readonly RuntimeClient[], spaces: readonly DID[]): Promise<Audience> {
    const audience = new Audience();
    for (const client of clients) for (const space of spaces) audience.#watch(client, space);
    await Promise.all(clients.flatMap((client) => spaces.map((space) => client.synced(space))));
    return audience;
  }

  /** Resolves once `change` is answered, and every subscription is denied. */
  loses(change: () => Promise<unknown>): Promise<unknown> {
    return this.#after(change, true);
  }

  /** Resolves once `change` is answered, and every subscription has its document again. */
  regains(change: () => Promise<unknown>): Promise<unknown> {
    return this.#after(change, false);
  }

  [Symbol.dispose](): void {
    for (const stop of this.#stops) stop();
  }

  #after(change: () => Promise<unknown>, isDenied: boolean): Promise<unknown> {
    this.#isDenialExpected = isDenied;
    return Promise.all([this.#latch.expect(this.#stops.length), change()]);
  }

  #watch(client: RuntimeClient, space: DID): void {
    let wasDenied = false;
    this.#stops.push(
      client.cell(space, "doc").subscribe(({ status }) => {
        if (status === "loading" || wasDenied === (status === "denied")) return;
        wasDenied = !wasDenied;
        if (wasDenied === this.#isDenialExpected) this.#latch.count();
      }),
    );
  }
}
