import { AsyncValue, type LoadResult } from "../live/async_value.ts";

/** How a load has gone. */
export type LoadState<T> =
  | { readonly status: "loading" }
  | { readonly status: "ready"; readonly value: T }
  | { readonly status: "failed"; readonly error: unknown };

/** The remembered result of something that a page loads from a space. */
export class Load<T> extends AsyncValue<T, LoadState<T>> {
  /**
   * The load starts when its state is first read. That can be during a render, so `loader` runs in
   * a microtask.
   */
  constructor(loader: () => Promise<T>) {
    super(() => Promise.resolve().then(loader), { status: "loading" });
  }

  /** Drops the result and fails with `error`, because the space is now refused. */
  deny(error: unknown): void {
    if (this.#isUnstarted) return;
    this.reset({ status: "failed", error });
    this.changed();
  }

  /**
   * Forgets a failure. If there are listeners, they read the state, which starts the load again.
   */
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
