import { StoreError } from "../../../protocol/errors/errors.ts";
import type { Device, DeviceBatch, DevicePart } from "../device.ts";

type Bytes = Uint8Array<ArrayBuffer>;

const fileKey = (id: string): string => `file/${id}`;

/** The bytes of uploads that are unsent or have failed, each under its write's id. */
export class KeptFiles implements DevicePart {
  readonly #device: Device;
  readonly #unsaved = new Map<string, Bytes | undefined>();

  constructor(device: Device) {
    this.#device = device;
  }

  /** The change joins the next batch, which has the change to the file's write too. */
  set(id: string, bytes: Bytes | undefined): void {
    this.#unsaved.set(id, bytes);
  }

  async get(id: string): Promise<Bytes> {
    const [bytes] = this.#unsaved.has(id)
      ? [this.#unsaved.get(id)]
      : await this.#device.use((store) => store.get([fileKey(id)]));
    if (bytes instanceof Uint8Array) return bytes as Bytes;
    throw new StoreError("The device no longer has the file", { code: "device" });
  }

  collect({ entries, outcomes }: DeviceBatch): void {
    const changes = [...this.#unsaved];
    for (const [id, bytes] of changes) entries.set(fileKey(id), bytes);
    outcomes.push((isWritten) => {
      for (const [id, bytes] of changes) {
        if (isWritten && this.#unsaved.get(id) === bytes) this.#unsaved.delete(id);
      }
    });
  }
}
