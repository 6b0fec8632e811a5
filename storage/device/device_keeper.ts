// Puts together what a client keeps on its device. This is the one file that names every part.
import type { Clock } from "../../protocol/async/clock.ts";
import { toErrorData } from "../../protocol/errors/error_data.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { DeviceReport } from "../../protocol/threads/device_state.ts";
import type { Upload } from "../../protocol/threads/kept_request.ts";
import type { StorageManager } from "../replica/storage_manager.ts";
import { Device } from "./device.ts";
import type { DevicePlatform } from "./store/device_store.ts";
import { type FailedWriteListener, FailedWrites } from "./outbox/failed_writes.ts";
import type { RunCall } from "./outbox/foreign_write.ts";
import { OtherTabs } from "./outbox/other_tabs.ts";
import { Outbox } from "./outbox/outbox.ts";
import { tabLock } from "./outbox/stored_write.ts";
import { KeptReplica } from "./replica/kept_replica.ts";
import { ReplicaEraser } from "./replica/replica_eraser.ts";
import { KeptFiles } from "./requests/kept_files.ts";
import { OwnRequests } from "./outbox/own_requests.ts";
import { RequestOrder } from "./requests/request_order.ts";

const CLOSING_PAUSE = 25;

export interface KeeperOptions {
  readonly storage: StorageManager;
  readonly clock: Clock;
  /** Whether the replica is kept too, and not only the outbox. */
  readonly keepsReplica: boolean;
  /** The size limit of the kept replica. */
  readonly deviceBytes?: number;
  readonly runCall: RunCall;
  readonly upload: Upload;
  readonly failedWrite: FailedWriteListener;
  report(report: DeviceReport): void;
}

export class DeviceKeeper {
  readonly device: Device;
  readonly failedWrites: FailedWrites;
  readonly files: KeptFiles;
  readonly requests: OwnRequests;
  readonly #options: KeeperOptions;
  readonly #order: RequestOrder;
  readonly #outbox: Outbox;
  readonly #otherTabs: OtherTabs;
  readonly #replica: KeptReplica | undefined;

  constructor(platform: DevicePlatform, options: KeeperOptions) {
    const { storage, clock, runCall, upload, failedWrite } = this.#options = options;
    const device = this.device = new Device(platform, clock);
    const failed = this.failedWrites = new FailedWrites(device, failedWrite);
    const files = this.files = new KeptFiles(device);
    const order = this.#order = new RequestOrder(storage.client);
    const outbox = this.#outbox = new Outbox(device, {
      tab: clock.token(9),
      storage,
      failed,
      order,
    });
    const context = { storage, device, outbox, order, files, upload };
    this.requests = new OwnRequests(context);
    this.#otherTabs = new OtherTabs(device, { ...context, runCall }, this.#report);
    if (options.keepsReplica) {
      device.parts.push(
        this.#replica = new KeptReplica(device, storage, { order, bytes: options.deviceBytes }),
      );
    } else device.parts.push(new ReplicaEraser(device, storage));
    device.parts.push(outbox, files, failed, this.#otherTabs);
    device.errorListeners.add(this.#report);
  }

  /** Resolves when the writes that are in the store have their places, ahead of any that this tab makes. */
  async start(): Promise<void> {
    const outbox = this.#outbox;
    await Promise.all([
      this.device.tabs.tryLock(tabLock(outbox.tab)),
      outbox.start().then(() => this.#otherTabs.start()),
      this.#replica?.start(),
      this.failedWrites.reread().catch(() => {}),
    ]);
    this.#options.storage.keeper = outbox;
    this.#report();
  }

  /** The content of a blob whose upload is unanswered, unless its space is denied. */
  async readPendingFile(space: DID, hash: string): Promise<Uint8Array<ArrayBuffer> | undefined> {
    const upload = this.#order.uploadOf(space, hash);
    if (!upload || this.#options.storage.authorizationError(space)) return undefined;
    // If the upload has ended meanwhile, the server is asked instead.
    return await this.files.get(upload.id).catch(() => undefined);
  }

  /** See `OtherTabs.settled`. */
  settled(space: DID | undefined, withRequests: boolean): Promise<void> {
    return this.#otherTabs.settled(space, withRequests);
  }

  /** Removes a failed write, with its file if it has one. */
  dismiss(id: string): void {
    this.files.set(id, undefined);
    this.failedWrites.dismiss(id);
  }

  /** Keeps a closing client from asking the server again and again while its writes wait for the device. */
  pause(): Promise<void> {
    return new Promise((resolve) => this.device.clock.after(CLOSING_PAUSE, resolve));
  }

  close(): void {
    this.device.close();
    this.#outbox.stop();
    this.#otherTabs.stop();
    this.#replica?.stop();
  }

  readonly #report = (): void => {
    const { error } = this.device;
    this.#options.report({
      error: error && toErrorData(error),
      otherWrites: this.#otherTabs.count,
      isKeeping: true,
    });
  };
}
