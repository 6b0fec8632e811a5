import { Listeners } from "../../../protocol/async/listeners.ts";
import type { Steps } from "../../../protocol/async/steps.ts";
import { ABSENT } from "../../../protocol/document/commit.ts";
import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import { FairQueue } from "../../../protocol/util/fair_queue.ts";
import type { Tasks } from "./tasks.ts";
import { type Content, parseInSteps, textInSteps } from "../store/content.ts";
import type { Cache } from "../cache/cache.ts";
import { encodeInSteps } from "../cache/large_values.ts";
import { tooMuchMemory } from "../cache/memory.ts";
import type { Document } from "../cache/space.ts";

/**
 * Documents that are loaded for one user, and stay cached and unchanged until `release`. If the store
 * fails, a loan is ready without them, and its user meets the failure by loading them in the usual way.
 */
export interface Loan {
  isReady: boolean;
  /** Set if they don't fit in memory together. */
  error?: ErrorData;
  release(): void;
}

/**
 * Parses and encodes large documents in steps, between which the lanes run. There is one loan at a time,
 * which bounds the memory that loans take, and principals take turns.
 */
export class LargeDocuments {
  /** Hear when a loan has become ready or has ended. */
  readonly listeners: Listeners = new Listeners();
  readonly #cache: Cache;
  readonly #tasks: () => Tasks;
  readonly #maxHeap: number;
  readonly #queue = new FairQueue<() => Promise<void>>();
  #isLending = false;

  constructor(cache: Cache, tasks: () => Tasks, maxHeap: number) {
    this.#cache = cache;
    this.#tasks = tasks;
    this.#maxHeap = maxHeap;
  }

  /** Loads the values of documents whose heads are loaded. */
  lendValues(documents: readonly Document[], principal: string): Loan {
    return this.#lend(documents, principal, async (loan) => {
      let room = this.#maxHeap;
      for (const document of documents) {
        if (!document.isParsed) {
          await this.#load(document, principal, function* (content) {
            const parsed = yield* parseInSteps(content, room);
            if (!parsed) room = -1;
            return () => parsed && document.loadValue(parsed);
          });
        }
        if ((room -= document.heap) >= 0) continue;
        return void (loan.error = tooMuchMemory("What the write changes", this.#maxHeap));
      }
    });
  }

  /** Loads or makes the text of a document whose head is loaded. */
  lendText(document: Document, principal: string): Loan {
    return this.#lend([document], principal, async () => {
      if (document.hasText) return;
      await this.#load(document, principal, function* (content) {
        const text = document.isParsed
          ? (yield* encodeInSteps(document.draft.value ?? null)).text
          : yield* textInSteps(content);
        return () => document.loadText(text);
      });
    });
  }

  /** Does other long work on a large document, in the turn of a loan. `begin` reads what it works on. */
  inTurn<T>(principal: string, begin: () => Promise<Steps<T>>): Promise<T> {
    const work = async () => await this.#tasks().inSteps(await begin(), principal);
    return new Promise((resolve, reject) =>
      this.#enqueue(principal, () => work().then(resolve, reject))
    );
  }

  #lend(
    documents: readonly Document[],
    principal: string,
    load: (loan: Loan) => Promise<void>,
  ): Loan {
    const released = Promise.withResolvers<void>();
    let isWanted = true;
    const loan: Loan = { isReady: false, release: () => (isWanted = false, released.resolve()) };
    this.#enqueue(principal, async () => {
      if (!isWanted) return;
      // As a task, so that no batch of commits is under way with these documents.
      const lend = () => Promise.resolve(documents.forEach((document) => document.isLent = true));
      await this.#tasks().add(lend, principal).then(() => load(loan)).catch(() => {});
      loan.isReady = true;
      this.listeners.emit();
      await released.promise;
      for (const document of documents) {
        document.isLent = false;
        this.#cache.touch(document);
      }
      this.listeners.emit();
    });
    return loan;
  }

  #enqueue(principal: string, turn: () => Promise<void>): void {
    this.#queue.push(principal, turn);
    if (!this.#isLending) this.#lendAll();
  }

  async #lendAll(): Promise<void> {
    this.#isLending = true;
    while (this.#queue.size > 0) await this.#queue.shift()![1]();
    this.#isLending = false;
  }

  /** `convert` returns what keeps its result, which is called only if the document is unchanged. */
  async #load(
    document: Document,
    principal: string,
    convert: (content: Content) => Steps<() => void>,
  ): Promise<void> {
    const tasks = this.#tasks();
    const { version, steps } = await tasks.add(async ({ store }) => {
      const { version, loaded, hasText } = document;
      if (version === ABSENT || !document.isCached) return { version };
      const content = loaded
        ? { value: hasText ? document.text : null, tail: "" }
        : await store.readContent(document);
      return { version, steps: convert(content) };
    }, principal);
    if (!steps) return;
    const keep = await tasks.inSteps(steps, principal);
    await tasks.add(() => {
      if (document.version === version) keep();
      return Promise.resolve(this.#cache.touch(document));
    }, principal);
  }
}
