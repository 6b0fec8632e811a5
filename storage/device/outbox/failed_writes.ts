import { toErrorData } from "../../../protocol/errors/error_data.ts";
import type { PosternError } from "../../../protocol/errors/errors.ts";
import type { FailedWriteData } from "../../../protocol/threads/device_state.ts";
import type { Device, DeviceBatch, DevicePart, News } from "../device.ts";
import { type StoredWrite, writeId } from "./stored_write.ts";
import { inputOf } from "./write_inputs.ts";

const FAILED = "failed/";

/** Hears of a failed write, and with `undefined` that it has been dismissed. */
export type FailedWriteListener = (id: string, write: FailedWriteData | undefined) => void;

/** The writes that failed with nobody to hand them back to. They are kept until the app dismisses them. */
export class FailedWrites implements DevicePart {
  readonly #device: Device;
  readonly #listener: FailedWriteListener;
  #unsaved = new Map<string, FailedWriteData | undefined>();

  constructor(device: Device, listener: FailedWriteListener) {
    this.#device = device;
    this.#listener = listener;
  }

  async load(): Promise<void> {
    for (const [key, text] of await this.#device.use((store) => store.scan(FAILED))) {
      const write = this.#device.parse<FailedWriteData>(key, text, (it) => it.error.name && it.id);
      if (write) this.#listener(key.slice(FAILED.length), write);
    }
  }

  add(write: StoredWrite, error: PosternError): void {
    const id = writeId(write);
    const at = Math.floor(write.time / 1_000);
    this.#set(id, { id, at, error: toErrorData(error), input: inputOf(write) });
  }

  dismiss(id: string): void {
    this.#set(id, undefined);
  }

  collect({ entries, news, outcomes }: DeviceBatch): void {
    const changes = this.#unsaved;
    this.#unsaved = new Map();
    for (const [id, write] of changes) {
      const text = write && JSON.stringify(write);
      entries.set(FAILED + id, text);
      news.push(["failed", id, text ?? null]);
    }
    outcomes.push((isWritten) => {
      if (!isWritten) this.#unsaved = new Map([...changes, ...this.#unsaved]);
    });
  }

  heard([kind, id, text]: News): void {
    if (kind === "failed") this.#listener(id as string, JSON.parse(text as string) ?? undefined);
  }

  #set(id: string, write: FailedWriteData | undefined): void {
    this.#unsaved.set(id, write);
    this.#listener(id, write);
    this.#device.saveWithin(0);
  }
}
