import { AsyncValue, type LoadResult } from "../live/async_value.ts";

/** How a load has gone. */
export type LoadState<T> =
  | { readonly status: "loading" }
  | { readonly status: "ready"; readonly value: T }
  | { readonly status: "failed"; readonly error: unknown };

/** The remembered result of something that a view loads from a space. */
export class Load<T> extends AsyncValue<T, LoadState<T>> {
  /** It loads when its state is first read. That can be during a render, so the loader runs a moment later. */
  constructor(loader: () => Promise<T>) {
    super(() => Promise.resolve().then(loader), { status: "loading" });
  }

  /** What it had loaded came from a space that is now refused. */
  deny(error: unknown): void {
    if (this.#isUnstarted) return;
    this.reset({ status: "failed", error });
    this.changed();
  }

  /** Forgets a failure. Telling the listeners runs it again, if there are any. */
  dropFailure(): void {
    if (this.current.status !== "failed") return;
    this.reset();
    this.changed();
  }

  protected override beforeRead(): void {
    if (this.#isUnstarted) this.load();
  }

  protected override stateAfter(result: LoadResult<T>): LoadState<T> {
    return "value" in result ? { status: "ready", ...result } : { status: "failed", ...result };
  }

  get #isUnstarted(): boolean {
    return this.current.status === "loading" && !this.isLoading;
  }
}
