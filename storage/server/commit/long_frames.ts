import type { Steps } from "../../../protocol/async/steps.ts";
import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import { StepwiseParser } from "../../../protocol/json/stepwise_parser.ts";
import { FairQueue } from "../../../protocol/util/fair_queue.ts";
import {
  type ClientMessage,
  type CommitMessage,
  parseClientFrame,
} from "../../../protocol/wire/client_messages.ts";
import { notJson } from "../../../protocol/wire/frame_text.ts";
import type { LongFrame } from "../../endpoint/intake.ts";
import { prepareOperation } from "../cache/large_values.ts";
import { memoryError, tooMuchMemory } from "../cache/memory.ts";
import type { Tasks } from "../rounds/tasks.ts";

/** The most heap that one character of JSON can take once it is parsed. */
const HEAP_PER_CHARACTER = 42;
/** What it takes as text: in the frame, and once more encoded for the store. */
const TEXT_PER_CHARACTER = 4;

/** The connection that a long frame came on. */
export interface FrameTaker {
  readonly principal: string;
  /** The serving runtime's frames never wait, since others' events wait for them. */
  readonly isServing: boolean;
  isOpen(): boolean;
  /** With a `failure`, the messages are stand-ins for commits that are to fail with it. */
  take(messages: ClientMessage[], size: number, failure?: ErrorData): void | Promise<void>;
  /** Resolves when the commits that it has taken are answered, or it has closed. */
  answered(): Promise<void>;
}

/**
 * Reads long frames in steps, in their principals' shares of the time. A frame waits its turn until there
 * is memory for what it may become. Once it is read, it keeps what it does take until its commits are answered.
 */
export class LongFrames {
  readonly #tasks: Tasks;
  readonly #maxHeap: number;
  readonly #waiting = new FairQueue<() => void>();
  #reserved = 0;

  constructor(tasks: Tasks, maxHeap: number) {
    this.#tasks = tasks;
    this.#maxHeap = maxHeap;
  }

  /** Resolves once all its messages are taken. */
  async read(frame: LongFrame, taker: FrameTaker): Promise<void> {
    let heap = taker.isServing ? 0 : HEAP_PER_CHARACTER * frame.length;
    if (heap > 0) await this.#reserve(heap, taker.principal);
    const forgetTexts: (() => void)[] = [];
    try {
      if (!taker.isOpen()) return;
      const values = await this.#takeAll(frame, taker, forgetTexts);
      // Its commits may wait for long, behind a turn or a handler, and others' frames must not wait with them.
      const spare = Math.max(0, heap - values - TEXT_PER_CHARACTER * frame.length);
      heap -= spare;
      this.#release(spare);
    } finally {
      taker.answered().then(() => {
        for (const forget of forgetTexts) forget();
        this.#release(heap);
      });
    }
  }

  #release(heap: number): void {
    this.#reserved -= heap;
    this.#admit();
  }

  #reserve(heap: number, principal: string): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting.push(principal, () => resolve(void (this.#reserved += heap)));
      this.#admit();
    });
  }

  #admit(): void {
    while (this.#waiting.size > 0 && this.#reserved < this.#maxHeap) this.#waiting.shift()![1]();
  }

  /** Returns the heap of the values whose commits may not be answered yet. */
  async #takeAll(
    frame: LongFrame,
    taker: FrameTaker,
    forgetTexts: (() => void)[],
  ): Promise<number> {
    const parser = new StepwiseParser(frame.text(), taker.isServing ? Infinity : this.#maxHeap);
    const items = parser.items();
    const inSteps = <T>(steps: Steps<T>) => this.#tasks.inSteps(steps, taker.principal);
    let unanswered = 0;
    for (let [start, index] = [0, 0]; taker.isOpen(); start = parser.position) {
      const run = await inSteps(nextRun(items));
      if (!run) break;
      const isTooLarge = parser.isOverLimit;
      const given = isTooLarge ? run.map((item) => standIn(item, this.#maxHeap)) : run;
      const messages = parseClientFrame.check(given, index);
      index += messages.length;
      if (messages.length === 1) await inSteps(prepareValues(messages[0], forgetTexts));
      const failure = isTooLarge ? tooMuchMemory("The write", this.#maxHeap) : undefined;
      await taker.take(messages, (parser.position - start) / messages.length, failure);
      unanswered += parser.heap;
      parser.heap = 0;
      if (unanswered < this.#maxHeap / 4 || taker.isServing) continue;
      await taker.answered();
      unanswered = 0;
    }
    return unanswered;
  }
}

function* nextRun(items: ReturnType<StepwiseParser["items"]>): Steps<unknown[] | undefined> {
  try {
    for (let step = items.next(); !step.done; step = items.next()) {
      if (step.value) return step.value;
      yield;
    }
  } catch (error) {
    throw notJson(error);
  }
}

/** An empty commit with the numbers of one that was cut short, so that it fails in its turn. */
function standIn(message: unknown, maxHeap: number): unknown {
  const { type, session, n, settled, era, follows } = (message ?? {}) as CommitMessage;
  if (type !== "commit") throw memoryError("A message", maxHeap);
  return { type, session, n, settled, era, follows, writes: [] };
}

function* prepareValues(message: ClientMessage, forgetTexts: (() => void)[]): Steps<void> {
  if (message.type !== "commit") return;
  try {
    for (const [i, operation] of message.writes.flatMap(([, patch]) => patch).entries()) {
      const forget = yield* prepareOperation(operation);
      if (forget) forgetTexts.push(forget);
      if (i % 64 === 63) yield;
    }
  } catch {
    // The commit's own check finds the same fault, and reports it in order.
  }
}
