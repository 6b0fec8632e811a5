import type { DID } from "../../protocol/identity/did.ts";
import { documentName } from "../../protocol/document/document_name.ts";
import { type PatternType, PIECE_INDEX, ROOT_PIECE } from "../../protocol/pieces/pieces.ts";
import type { StorageManager } from "../../storage/replica/storage_manager.ts";
import { Runtime } from "../runtime.ts";
import { holdSpace, type LinkOptions, openStorage } from "../../worker/open_storage.ts";

/** Which space to control, and as whom. */
export interface ControllerOptions extends LinkOptions {
  /** The space's DID. */
  readonly space: string;
  /** The patterns whose pieces it can run. */
  readonly patterns?: readonly PatternType[];
  /** With `false`, the space's list of pieces and its root are loaded at once. Default `true`. */
  readonly deferSpaceCellSync?: boolean;
}

/** A runtime on this thread with the space's session open. Rejects if that is refused. */
export async function openSpace(
  space: DID,
  options: Omit<ControllerOptions, "space">,
): Promise<Runtime<StorageManager>> {
  const { patterns, deferSpaceCellSync = true } = options;
  const storage = openStorage(options);
  try {
    const runtime = new Runtime(storage, { patterns });
    const eager = deferSpaceCellSync ? [] : [PIECE_INDEX, documentName(ROOT_PIECE)];
    for (const name of eager) storage.open(space).observe(name, () => {});
    await holdSpace(storage, space, options);
    return runtime;
  } catch (error) {
    storage.client.close();
    throw error;
  }
}

export function closeSpace(runtime: Runtime<StorageManager>): void {
  runtime[Symbol.dispose]();
  runtime.storage.client.close();
}
