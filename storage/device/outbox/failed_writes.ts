import { oncePerTick } from "../../../protocol/async/once_per_tick.ts";
import { fromErrorData, toErrorData, withOutcome } from "../../../protocol/errors/error_data.ts";
import type { PosternError } from "../../../protocol/errors/errors.ts";
import type { FailedWriteData } from "../../../protocol/threads/device_state.ts";
import type { Device, DeviceBatch, DevicePart, News } from "../device.ts";
import { type StoredWrite, writeId } from "./stored_write.ts";
import { inputOf } from "./write_inputs.ts";

const FAILED = "failed/";

/** Hears of a failed write, and with `undefined` that it has been dismissed. */
export type FailedWriteListener = (id: string, write: FailedWriteData | undefined) => void;

interface Change {
  /** `undefined` to remove it. */
  readonly write: FailedWriteData | undefined;
  /** Whether it is stored only in case its tab ends before the caller has heard. */
  readonly isQuiet?: boolean;
}

/** The writes that failed with nobody to hand them back to. They are kept until the app dismisses them. */
export class FailedWrites implements DevicePart {
  readonly #device: Device;
  readonly #listener: FailedWriteListener;
  readonly #listed = new Set<string>();
  readonly #quiet = new Set<string>();
  /** For each read of the store that is under way, the writes of which this tab has had later news. */
  readonly #reads = new Set<Set<string>>();
  readonly #unsaved = new Map<string, Change>();
  readonly #rereadSoon = oncePerTick(() => this.reread().catch(() => {}));

  constructor(device: Device, listener: FailedWriteListener) {
    this.#device = device;
    this.#listener = listener;
  }

  async reread(): Promise<void> {
    const newer = new Set([...this.#unsaved.keys(), ...this.#quiet]);
    this.#reads.add(newer);
    const rows = await this.#device.use((store) => store.scan(FAILED))
      .finally(() => this.#reads.delete(newer));
    const stored = new Map(rows.map(([key, text]) => [key.slice(FAILED.length), text as string]));
    for (const id of new Set([...this.#listed, ...stored.keys()])) {
      if (newer.has(id) || this.#listed.has(id) === stored.has(id)) continue;
      const text = stored.get(id);
      const isValid = (write: FailedWriteData) => write.error.name && write.id;
      this.#list(id, text === undefined ? text : this.#device.parse(FAILED + id, text, isValid));
    }
  }

  /** Returns its id. With `isQuiet` no open tab lists it, and it is dismissed once its caller has heard. */
  add(write: StoredWrite, error: PosternError, isQuiet = false): string {
    const id = writeId(write);
    const at = Math.floor(write.time / 1_000);
    if (isQuiet) this.#quiet.add(id);
    this.#change(id, {
      write: { id, at, error: toErrorData(error), input: inputOf(write) },
      isQuiet,
    });
    return id;
  }

  dismiss(id: string): void {
    this.#list(id, undefined);
    this.#change(id, { write: undefined });
  }

  collect({ entries, news, outcomes }: DeviceBatch): void {
    const changes = [...this.#unsaved];
    for (const [id, { write, isQuiet }] of changes) {
      const text = write && JSON.stringify(write);
      entries.set(FAILED + id, text);
      // The other tabs read a quiet one from the store, unless they hear that it has gone.
      if (isQuiet) news.push(["changing", id]);
      else news.push(["failed", id, text ?? null], ["changed", id]);
    }
    outcomes.push((isWritten) => {
      for (const [id, change] of changes) {
        if (this.#unsaved.get(id) !== change) continue;
        if (isWritten) this.#unsaved.delete(id);
        const { write, isQuiet } = change;
        if (!write) this.#quiet.delete(id);
        if (isQuiet || (!isWritten && !this.#device.error)) continue;
        // While the outbox has it, another tab may yet deliver it.
        this.#list(id, isWritten || !write ? write : inDoubt(write));
      }
    });
  }

  heard([kind, id, text]: News): void {
    if (kind !== "failed") return;
    this.#list(id as string, JSON.parse(text as string) ?? undefined);
    // A tab that was frozen may tell of one that another has read and dismissed since.
    if (text) this.#rereadSoon();
  }

  #change(id: string, change: Change): void {
    for (const newer of this.#reads) newer.add(id);
    this.#unsaved.set(id, change);
    this.#device.saveWithin(0);
  }

  #list(id: string, write: FailedWriteData | undefined): void {
    for (const newer of this.#reads) newer.add(id);
    if (write) this.#listed.add(id);
    if (write || this.#listed.delete(id)) this.#listener(id, write);
  }
}

function inDoubt(write: FailedWriteData): FailedWriteData {
  return { ...write, error: toErrorData(withOutcome(fromErrorData(write.error), "unknown")) };
}
