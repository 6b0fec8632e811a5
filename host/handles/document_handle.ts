import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { checkOptions } from "../../protocol/input/options.ts";
import type { DocumentEntry } from "../mirror/entries.ts";
import type { CellState } from "./cell_state.ts";
import { GET_OPTIONS, type GetOptions, Handle } from "./handle.ts";

/** A handle on a stored document or on one that the server derives. Both have a cell's states. */
export abstract class DocumentHandle<T> extends Handle<CellState<T>, DocumentEntry> {
  protected abstract get document(): { readonly space: DID; readonly name: DocumentName };

  protected entry(): DocumentEntry {
    const { space, name } = this.document;
    return this.core.mirror.document(space, name);
  }

  /** Whether a value that is `ready` is all that `get` should wait for. */
  protected isComplete(_entry: DocumentEntry): boolean {
    return true;
  }

  /** The value, or `undefined` if it is absent. Waits if it is not known; rejects if denied. */
  protected async read(options: GetOptions | undefined): Promise<T | undefined> {
    checkOptions(options, GET_OPTIONS, "get");
    options?.signal?.throwIfAborted();
    const { core, core: { mirror }, document: { space, name } } = this;
    mirror.rewatchFailed(space, name);
    const isNew = !mirror.peek(space, name)?.entry;
    const entry = this.entry();
    const state = await this.stateWhen(entry, {
      signal: options?.signal,
      first() {
        if (options?.fresh) return core.synced(space);
        // A document that was never asked for makes the worker ask for its refused space again.
        // Offline, the verdict that stands will do.
        if (isNew && entry.space.error) return core.bridge.call("flush");
      },
      isFinal: ({ status }) => status === "ready" ? this.isComplete(entry) : status !== "loading",
    });
    if ("error" in state) throw state.error;
    return state.status === "ready" ? state.value : undefined;
  }
}
