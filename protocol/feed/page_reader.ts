import type { ChangePage } from "./page.ts";

/** A page, and whether to tell its reader that the feed has caught up. An idle feed does not repeat that. */
export interface ReadPage extends ChangePage {
  readonly announcesCaughtUp: boolean;
}

/** Reads a feed's pages, one ahead of whoever takes them. At the feed's end it waits to be notified. */
export class PageReader {
  readonly #read: (after: string | undefined) => Promise<ChangePage>;
  #hasNews = false;
  #ending: { readonly error: unknown } | undefined;
  /** The page that is being fetched, or that has been and was not taken yet. */
  #next: PromiseWithResolvers<ChangePage> | undefined;
  /** Set while the next page waits for news. */
  #resume: (() => void) | undefined;

  constructor(read: (after: string | undefined) => Promise<ChangePage>) {
    this.#read = read;
  }

  /** Says that the feed's signal has a new value. The first page waits for its first. */
  notify(): void {
    this.#hasNews = true;
    this.#resume?.();
  }

  /** Drops the page that was read ahead, and makes `pages` throw. The first error counts. */
  end(error: unknown): void {
    this.#ending ??= { error };
    this.#next?.reject(error);
    this.#next = this.#resume = undefined;
  }

  throwIfEnded(): void {
    if (this.#ending) throw this.#ending.error;
  }

  async *pages(after: string | undefined): AsyncGenerator<ReadPage, never> {
    this.throwIfEnded();
    this.#fetch(after, true);
    for (let announced: string | undefined;;) {
      const page = await this.#next!.promise;
      this.throwIfEnded();
      this.#fetch(page.cursor, page.caughtUp);
      const announcesCaughtUp = page.caughtUp && page.cursor !== announced;
      if (announcesCaughtUp) announced = page.cursor;
      yield { ...page, announcesCaughtUp };
      this.throwIfEnded();
    }
  }

  #fetch(after: string | undefined, needsNews: boolean): void {
    const next = this.#next = Promise.withResolvers<ChangePage>();
    // It can fail before anyone waits for it.
    next.promise.catch(() => {});
    this.#resume = () => {
      this.#resume = undefined;
      this.#hasNews = false;
      this.#read(after).then(next.resolve, next.reject);
    };
    if (this.#hasNews || !needsNews) this.#resume();
  }
}
