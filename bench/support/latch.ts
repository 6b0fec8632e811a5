/** Counts events, and lets a benchmark wait for the next so many. */
export class Latch {
  #left = 0;
  #done = (): void => {};

  expect(count: number): Promise<void> {
    this.#left = count;
    return count === 0 ? Promise.resolve() : new Promise((resolve) => this.#done = resolve);
  }

  readonly count = (): void => {
    if (--this.#left === 0) this.#done();
  };
}
