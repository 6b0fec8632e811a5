import { directoryOf } from "../../../protocol/access/directory.ts";
import type { Clock } from "../../../protocol/async/clock.ts";
import { isDenial } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Replica } from "../../replica/replica.ts";
import type { StorageManager } from "../../replica/storage_manager.ts";
import type { Device, DeviceBatch, DevicePart } from "../device.ts";
import { patiently } from "../store/store_errors.ts";
import { ReplicaStore } from "./replica_store.ts";
import { ReplicaWriter } from "./replica_writer.ts";

/** Resolves when an erasure has ended, or is taking too long for `spaceaccesslost` to wait. */
export function waitForErasure(clock: Clock, erasure: Promise<void>): Promise<void> {
  return patiently(clock, () => erasure).catch(() => {});
}

/** For a tab that keeps no replica: erases what other tabs have kept of a space that it is denied. */
export class ReplicaEraser implements DevicePart {
  readonly #device: Device;
  readonly #store: ReplicaStore;
  readonly #writer: ReplicaWriter;

  constructor(device: Device, storage: StorageManager) {
    this.#device = device;
    const store = this.#store = new ReplicaStore(device);
    const directory = directoryOf(storage.principal);
    const writer = this.#writer = new ReplicaWriter(device, store, { limit: Infinity, directory });
    store.listeners.add(() => store.isDamaged && writer.eraseAll());
    storage.openListeners.add((replica) => this.#follow(replica));
  }

  prepare(): Promise<void> | undefined {
    return this.#writer.prepare();
  }

  collect(batch: DeviceBatch): void {
    this.#writer.collect(batch);
  }

  collectErasures(batch: DeviceBatch): void {
    this.#writer.collectErasures(batch);
  }

  refused(): Promise<void> {
    return this.#store.refused();
  }

  #follow(replica: Replica): void {
    const ignore = () => {};
    const copies = replica.copies = {
      erasing: undefined as Promise<void> | undefined,
      mayOpen: () => true,
      wanted: ignore,
      received: ignore,
      releasing: ignore,
      applied: ignore,
      revision: 0,
    };
    const erase = () =>
      copies.erasing = waitForErasure(this.#device.clock, this.#erase(replica.space))
        .then(() => copies.erasing = undefined);
    let wasDenied = false;
    replica.statusListeners.add(() => {
      if (replica.denial && !wasDenied) erase();
      wasDenied = !!replica.denial;
    });
    // Between two denials, another tab may have kept the space under a grant that this one missed.
    replica.session.subscribeTermination((error) => isDenial(error) && (copies.erasing ?? erase()));
  }

  /** An empty store gets the denial too, since a frozen tab may have a copy that it has yet to store. */
  #erase(space: DID): Promise<void> {
    this.#store.outdate();
    this.#writer.deny(space);
    return this.#device.save();
  }
}
