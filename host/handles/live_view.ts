import { AuthorizationError, type PosternError } from "../../protocol/errors/errors.ts";
import { equal } from "../../protocol/json/diff.ts";
import { deepFreeze, type Json } from "../../protocol/json/json.ts";
import type { Live } from "../live/live.ts";
import type { DocumentEntry } from "../mirror/entries.ts";
import { Memos } from "../mirror/memos.ts";
import { type CellState, isStale, LOADING, stableState, unreadableState } from "./cell_state.ts";
import { DocumentHandle } from "./document_handle.ts";
import type { GetOptions } from "./handle.ts";

/** A value that the server derives, with the states of a cell. */
export interface LiveView<T> extends Live<CellState<T>> {
  /** The value. Waits if it is not known, and rejects if it is denied or has failed. */
  get(options?: GetOptions): Promise<T>;
}

interface Memo<T> {
  /** The revision that the state was shaped from, if it was. */
  readonly revision?: number;
  readonly state: CellState<T>;
}

/** A handle on a document that the server derives, which it shows in another shape. */
export abstract class ViewHandle<T> extends DocumentHandle<T> implements LiveView<T> {
  get(options?: GetOptions): Promise<T> {
    return this.read(options) as Promise<T>;
  }

  /** The value to show, and whether it is pending. What it throws makes the state `denied` or `failed`. */
  protected abstract shape(entry: DocumentEntry): [value: T, pending: boolean];

  /** Whether there is a value to shape. */
  protected isKnown(entry: DocumentEntry): boolean {
    return entry.copy.known;
  }

  /** Whether the value that was shown last can stand for a new one. */
  protected isSame(last: T, value: T): boolean {
    return equal(last as Json, value as Json);
  }

  protected isStale(entry: DocumentEntry): boolean {
    return isStale(entry);
  }

  protected stateOf(entry: DocumentEntry): CellState<T> {
    const unshaped = unreadableState(entry) ?? (this.isKnown(entry) ? undefined : LOADING);
    const memos = entry.memos ??= new Memos(entry);
    const last = memos.get(this) as Memo<T> | undefined;
    const state = stableState(last?.state, unshaped ?? this.#shaped(entry, last));
    memos.set(this, { revision: unshaped ? undefined : entry.revision, state });
    return state;
  }

  #shaped(entry: DocumentEntry, { revision, state: last }: Partial<Memo<T>> = {}): CellState<T> {
    const stale = this.isStale(entry);
    if (revision === entry.revision && (last!.status !== "ready" || last!.stale === stale)) {
      return last!;
    }
    try {
      const [value, pending] = this.shape(entry);
      const isSame = last?.status === "ready" && this.isSame(last.value, value);
      return { status: "ready", value: isSame ? last.value : deepFreeze(value), stale, pending };
    } catch (error) {
      if (error instanceof AuthorizationError) return { status: "denied", error };
      return { status: "failed", error: error as PosternError };
    }
  }
}
