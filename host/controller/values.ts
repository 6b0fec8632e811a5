// A live handle's values for a script: plain values, and each failure thrown.
import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import type { Stop } from "../../protocol/async/listeners.ts";
import { quote, ValidationError } from "../../protocol/errors/errors.ts";
import type { GetOptions } from "../handles/handle.ts";
import type { CellState } from "../handles/cell_state.ts";
import type { OutputState } from "../handles/output.ts";
import type { Live } from "../live/live.ts";

/** A cell, a query or an output. */
export interface Handle<T> extends Live<CellState<T> | OutputState<T>> {
  get(options?: GetOptions): Promise<T | undefined>;
}

/** Passes on each value of `handle` that differs from the last, until it fails or `listener` throws. */
export function watchValues<T>(
  handle: Handle<T>,
  listener: (value: T) => void,
  { signal, skipStale, skipPending }: WaitOptions & { skipStale?: boolean; skipPending?: boolean },
): Promise<never> {
  let stop: Stop | undefined;
  let last: { value: T | undefined } | undefined;
  let failed = false;
  const watch = () =>
    new Promise<never>((_, reject) => {
      stop = handle.subscribe((state) => {
        if (failed || signal?.aborted || state.status === "loading") return;
        try {
          if ("error" in state) throw state.error;
          if (skipStale && "stale" in state && state.stale) return;
          if (skipPending && "pending" in state && state.pending) return;
          const value = state.status === "ready" ? state.value : undefined;
          if (last && last.value === value) return;
          last = { value };
          listener(value as T);
        } catch (error) {
          failed = true;
          reject(error);
        }
      });
    });
  return abortable({ signal }, watch).finally(() => stop?.());
}

/** One of a piece's `outputs` or `handlers`, which have a member for all but a few names. */
export function memberOf<T>(members: Readonly<Record<string, T>>, name: string): T {
  const member = typeof name === "string" && members[name];
  if (member) return member;
  throw new ValidationError(`No output or handler can be called ${quote(name)}`, {
    code: "output",
  });
}
