import type {
  ClientMessage,
  CommitMessage,
  OpenEntry,
  OpenMessage,
  WatchEntry,
} from "../../protocol/wire/client_messages.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Json } from "../../protocol/json/json.ts";
import { overLimit } from "../../protocol/errors/errors.ts";
import { type ChunkSink, sendFrame } from "../../protocol/wire/framing.ts";

/** An upper bound on the characters of JSON in an entry's numbers, version and punctuation. */
const ENTRY_OVERHEAD = 200;

/** A server reads a frame of this many characters at once, and a much longer one in slower steps. */
const USUAL_FRAME = 128 * 1024;

/** Cuts `items` into runs that each weigh at most `max`, or hold one item. */
function runs<T>(items: T[], max: number, weigh: (item: T) => number): T[][] {
  const found: T[][] = [];
  let start = 0;
  let weight = 0;
  for (let i = 0; i < items.length; i++) {
    const next = weigh(items[i]);
    if (i > start && weight + next > max) {
      found.push(items.slice(start, i));
      [start, weight] = [i, 0];
    }
    weight += next;
  }
  if (start < items.length) found.push(start > 0 ? items.slice(start) : items);
  return found;
}

const lengthInFrame = (text: string): number => text.length + 1;

type Opener = Pick<OpenMessage, "id" | "attempt" | "batch">;

/** The opens and watches of one tick, which are merged into batches. */
class Entries {
  readonly unwatches: number[] = [];
  readonly opens = new Map<DID, OpenEntry[]>();
  readonly watches = new Map<number, WatchEntry>();
  /** The latest value for each watch of a room. */
  readonly presence = new Map<number, ClientMessage>();

  batches(frameSize: number, opener: Opener): ClientMessage[] {
    // Entries are weighed at several times their usual length.
    const room = Math.min(frameSize / 2, 4 * USUAL_FRAME);
    const batches: ClientMessage[] = [];
    for (const watches of runs(this.unwatches, room, () => 20)) {
      batches.push({ type: "unwatch", watches });
    }
    for (const [principal, entries] of this.opens) {
      for (const sessions of runs(entries, room, ([, space]) => space.length + ENTRY_OVERHEAD)) {
        batches.push({ type: "session.open", principal, ...opener, sessions });
      }
    }
    // An escape in JSON takes up to six characters.
    const weigh = (entry: WatchEntry) =>
      6 * entry[2].length + ENTRY_OVERHEAD + (entry[4] ? JSON.stringify(entry[4]).length : 0);
    for (const watches of runs([...this.watches.values()], room, weigh)) {
      batches.push({ type: "watch", watches });
    }
    return [...batches, ...this.presence.values()];
  }
}

/** The requests of one tick. Opens and watches go ahead of the commits. */
export class Outgoing {
  readonly #frameSize: number;
  readonly #first: string[] = [];
  /** Made when first needed: most ticks have only commits. */
  #entries: Entries | undefined;
  readonly #rest: string[] = [];

  constructor(frameSize: number) {
    this.#frameSize = frameSize;
  }

  /**
   * Adds a message that this tick's opens may depend on. Throws if the message would not fit in a
   * frame.
   */
  beforeOpens(message: ClientMessage): void {
    const text = JSON.stringify(message);
    if (text.length + 2 > this.#frameSize) {
      throw overLimit("A request", "frameSize", this.#frameSize);
    }
    this.#first.push(text);
  }

  open(principal: DID, entry: OpenEntry): void {
    const entries = this.#batched.opens.get(principal);
    if (entries) entries.push(entry);
    else this.#batched.opens.set(principal, [entry]);
  }

  /**
   * Adds a watch. `parts` only saves the server from resending data, so it is left out if it is too
   * large.
   */
  watch(entry: WatchEntry, parts?: WatchEntry[4]): void {
    const fits = parts && JSON.stringify(parts).length < this.#frameSize / 4;
    this.#batched.watches.set(
      entry[0],
      fits ? [entry[0], entry[1], entry[2], entry[3], parts] : entry,
    );
  }

  unwatch(id: number): void {
    if (!this.#batched.watches.delete(id)) this.#batched.unwatches.push(id);
  }

  presence(session: number, watch: number, value: Json | undefined): void {
    this.#batched.presence.set(watch, { type: "presence", session, watch, value });
  }

  commit(message: CommitMessage): void {
    const text = JSON.stringify(message);
    if (text.length + 2 <= this.#frameSize) return void this.#rest.push(text);
    const { type, session, n, settled, era, as } = message;
    const answers = message.answers && !message.answers.followers
      ? { line: message.answers.line, n: message.answers.n, changed: message.answers.changed }
      : undefined;
    this.add({ type, session, n, settled, era, as, answers, writes: [], oversize: true });
  }

  add(message: ClientMessage): void {
    this.#rest.push(JSON.stringify(message));
  }

  /** Sends every message, in frames of the usual size unless one message is longer. */
  sendTo(sink: ChunkSink, opener: Opener): void {
    const batches = this.#entries?.batches(this.#frameSize, opener) ?? [];
    const texts = this.#first.concat(batches.map((batch) => JSON.stringify(batch)), this.#rest);
    const room = Math.min(this.#frameSize - 1, USUAL_FRAME);
    for (const frame of runs(texts, room, lengthInFrame)) sendFrame(sink, frame);
  }

  get #batched(): Entries {
    return this.#entries ??= new Entries();
  }
}
