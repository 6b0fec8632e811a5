import { Listeners } from "../../../protocol/async/listeners.ts";
import type { Device } from "../device.ts";
import type { StoredValue } from "../store/device_store.ts";
import { type Block, decodeBlock } from "./block.ts";
import { BLOCKS, type Head, HEADS, MARKS, type ReplicaState, STATE } from "./layout.ts";
import { FENCE, revisionOf } from "./revision_fence.ts";

/** How many characters of blocks stay in memory between reads. */
const CACHE = 4 << 20;

const EMPTY: ReplicaState = { revision: 0, bytes: 0 };

/** What one run of a reader has asked for, and what of that is not in memory. */
class Needs {
  readonly heads = new Set<string>();
  readonly blocks = new Set<string>();
  allHeads = false;
  lacksHeads = false;
}

function parseRow<Row extends { revision: number; bytes: number }>(text: StoredValue): Row {
  const row = JSON.parse(text as string);
  if (Number.isInteger(row?.revision) && Number.isFinite(row.bytes)) return row;
  throw new SyntaxError("A row has no revision");
}

/**
 * The kept replica as of one revision, with the parts that have been read in memory. A reader is a
 * synchronous function without effects, which is run again until nothing that it asks for is missing.
 */
export class ReplicaStore {
  state: ReplicaState = EMPTY;
  /** Set when a row is missing or makes no sense. The store then reads as empty, until it is erased. */
  isDamaged = false;
  /** The marks that were found when a change was last refused, by their keys after `MARKS`. */
  marks: readonly string[] = [];
  /** Told when `state` has been replaced by another tab's, or damage has been found. */
  readonly listeners: Listeners = new Listeners();
  readonly #device: Device;
  readonly #heads = new Map<string, Head | undefined>();
  readonly #blocks = new Map<string, { readonly block: Block; readonly size: number }>();
  #cached = 0;
  #hasAllHeads = false;
  #isOutdated = true;
  #needs = new Needs();
  #fetches = 0;

  constructor(device: Device) {
    this.#device = device;
  }

  /** Whether the running reader has got all that it has asked for. */
  get lacksNothing(): boolean {
    return !this.#needs.lacksHeads && this.#needs.blocks.size === 0;
  }

  /** Runs `reader` once. Gives its result, or else a promise after which it is to be run again. */
  attempt<T>(reader: () => T): { result: T } | Promise<void> {
    const needs = this.#needs = new Needs();
    needs.lacksHeads = this.#isOutdated;
    let result: T;
    try {
      result = reader();
    } catch (error) {
      if (this.isDamaged) throw error;
      this.#damaged();
      return Promise.resolve();
    }
    if (!this.lacksNothing) return this.#fetch(needs);
    if (this.#fetches === 0) this.#trim();
    return { result };
  }

  /** Calls `use` with the result of `reader`, in the same tick as its last run. */
  async read<T>(reader: () => T, use: (result: T) => void = () => {}): Promise<void> {
    while (!this.#device.isClosed) {
      const attempt = this.attempt(reader);
      if ("result" in attempt) return use(attempt.result);
      await attempt;
    }
  }

  head(key: string): Head | undefined {
    if (this.isDamaged) return undefined;
    this.#needs.heads.add(key);
    if (!this.#hasAllHeads && !this.#heads.has(key)) this.#needs.lacksHeads = true;
    return this.#isOutdated ? undefined : this.#heads.get(key);
  }

  allHeads(): [key: string, head: Head][] {
    if (this.isDamaged) return [];
    this.#needs.allHeads = true;
    this.#needs.lacksHeads ||= !this.#hasAllHeads;
    return [...this.#heads].filter((entry): entry is [string, Head] => !!entry[1]);
  }

  block(key: string): Block | undefined {
    const cached = this.#blocks.get(key);
    if (!cached) this.#needs.blocks.add(key);
    return cached?.block;
  }

  /** Another tab may have changed the store. */
  outdate(): void {
    this.#isOutdated = true;
  }

  /** A change was refused. Unless a mark or another change has stopped it, the state disagrees with the fence. */
  async refused(): Promise<void> {
    const [fence, marks] = await this.#device.use((store) =>
      Promise.all([store.scan(FENCE), store.scan(MARKS)])
    );
    this.marks = marks.map(([key]) => key.slice(MARKS.length));
    const revision = revisionOf(fence.map(([key]) => key));
    this.outdate();
    await this.read(() => {});
    if (this.state.revision >= revision) return;
    this.state = { ...EMPTY, revision };
    this.#damaged();
  }

  /** Takes in a change that this tab has made. */
  written(state: ReplicaState, change: WrittenRows): void {
    const isErased = (key: string) => change.erase.some((prefix) => key.startsWith(prefix));
    for (const key of this.#blocks.keys()) {
      if (change.blocks.has(key) || isErased(key)) this.#uncache(key);
    }
    if (change.erase.includes(BLOCKS)) this.isDamaged = false;
    this.marks = this.marks.filter((key) => !change.marks.includes(key));
    // A read may have overtaken the answer.
    if (this.state.revision >= state.revision) return;
    this.state = state;
    if (change.erase.includes(HEADS)) this.#heads.clear();
    for (const [key, head] of change.heads) this.#heads.set(key, head);
    for (const [key, text] of change.blocks) {
      if (text && this.#cached < CACHE) this.#cache(key, text);
    }
  }

  async #fetch(needs: Needs): Promise<void> {
    this.#fetches++;
    try {
      if (needs.lacksHeads) await this.#fetchHeads(needs);
      else await this.#fetchBlocks([...needs.blocks]);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      this.#damaged();
    } finally {
      this.#fetches--;
    }
  }

  async #fetchHeads({ heads, allHeads }: Needs): Promise<void> {
    const before = this.state;
    const keys = [...heads].map((key) => HEADS + key);
    const [[text, ...texts], scanned, [after]] = await this.#device.use(async (store) => {
      const rows = await store.get([STATE, ...keys]);
      return allHeads
        ? [rows, await store.scan(HEADS), await store.get([STATE])]
        : [rows, [], rows];
    });
    if (text !== after) return;
    this.#isOutdated = false;
    const state = text === undefined ? EMPTY : parseRow<ReplicaState>(text);
    if (this.state !== before && state.revision < this.state.revision) return;
    const isNew = state.revision !== this.state.revision;
    if (isNew) this.#replace(state);
    for (const [key, head] of [...keys.map((key, i) => [key, texts[i]] as const), ...scanned]) {
      if (this.isDamaged) break;
      this.#heads.set(key.slice(HEADS.length), head === undefined ? head : parseRow<Head>(head));
    }
    this.#hasAllHeads ||= allHeads;
    if (isNew) this.listeners.emit();
  }

  async #fetchBlocks(keys: string[]): Promise<void> {
    const { revision } = this.state;
    const [state, ...texts] = await this.#device.use((store) => store.get([STATE, ...keys]));
    for (const [i, text] of texts.entries()) {
      if (typeof text === "string") this.#cache(keys[i], text);
      else if (state !== undefined && parseRow(state).revision === revision) return this.#damaged();
      else this.outdate();
    }
  }

  #replace(state: ReplicaState): void {
    // Purged content must not stay in memory, and an emptied store uses the same ids again.
    const { denial, erasure, revision } = this.state;
    if (state.denial !== denial || state.erasure !== erasure || state.revision < revision) {
      this.#trim(0);
    }
    this.state = state;
    this.#heads.clear();
    this.#hasAllHeads = false;
  }

  #damaged(): void {
    this.isDamaged = true;
    this.#trim(0);
    this.listeners.emit();
  }

  #cache(key: string, text: string): void {
    this.#uncache(key);
    this.#blocks.set(key, { block: decodeBlock(text), size: text.length });
    this.#cached += text.length;
  }

  #uncache(key: string): void {
    this.#cached -= this.#blocks.get(key)?.size ?? 0;
    this.#blocks.delete(key);
  }

  #trim(room: number = CACHE): void {
    for (const key of this.#blocks.keys()) {
      if (this.#cached <= room) break;
      this.#uncache(key);
    }
  }
}

/** The rows of one change to the kept replica. `undefined` removes one. */
export interface WrittenRows {
  readonly erase: string[];
  /** The marks that it replaces. */
  readonly marks: readonly string[];
  readonly heads: Map<string, Head | undefined>;
  readonly blocks: Map<string, string | undefined>;
}
