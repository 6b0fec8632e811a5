import type { Awareness } from "y-protocols/awareness";
import type { Doc } from "yjs";
import type { WaitOptions } from "../../protocol/async/abortable.ts";
import { callSafely, Listeners, type Stop } from "../../protocol/async/listeners.ts";
import { oncePerTick } from "../../protocol/async/once_per_tick.ts";
import { ClosedError } from "../../protocol/errors/errors.ts";
import { MAX_ID_LENGTH } from "../../protocol/errors/limits.ts";
import { checkFunction, checkOptions, WAIT_OPTIONS } from "../../protocol/input/options.ts";
import type { RuntimeClient } from "../client/runtime_client.ts";
import { type Core, coreOf } from "../core/core.ts";
import { LOADING, stableState } from "../handles/cell_state.ts";
import { firstState, follow } from "../live/live.ts";
import { PresenceAwareness } from "./awareness.ts";
import { BoundDoc } from "./bound_doc.ts";
import { mount } from "./mount.ts";
import { docOf } from "./stored_text.ts";
import type { SharedText, TextBinding, TextOptions, TextState } from "./text_binding.ts";
import { type News, TextDocument } from "./text_document.ts";
import { EditQueue, type RefusedEdit } from "./edit_queue.ts";
import type { StoredUpdate } from "./update.ts";

/** Binds a `Y.Doc` to the document `id` of a space. It starts loading at once, and lasts until it is closed. */
export function bindText(
  client: RuntimeClient,
  space: string,
  id: string,
  options: TextOptions = {},
): TextBinding {
  checkOptions(options, ["onRefused", "onMalformed"], "bindText");
  const {
    onRefused = ({ error }) => console.error("Postern: an edit of a text was taken back", error),
    onMalformed = (error) => console.error("Postern: part of a text was skipped", error),
  } = options;
  checkFunction(onRefused, "onRefused");
  checkFunction(onMalformed, "onMalformed");
  return new Binding(client, [space, id], { onRefused, onMalformed });
}

/** A `Y.Doc` of a binding, with all that ends when it does. */
interface Current {
  readonly bound: BoundDoc;
  readonly edits: EditQueue;
  readonly text: SharedText;
  hasRefusedEdit: boolean;
}

class Binding implements TextBinding {
  readonly #core: Core;
  readonly #options: Required<TextOptions>;
  readonly #document: TextDocument;
  readonly #awarenessOf: (doc: Doc) => Awareness;
  readonly #listeners = new Listeners();
  readonly #reported = new WeakSet<StoredUpdate>();
  readonly #refreshSoon = oncePerTick(() => this.#refresh());
  #state: TextState = LOADING;
  #current: Current | undefined;
  #isRefreshing = false;

  constructor(
    client: RuntimeClient,
    [space, id]: readonly [string, string],
    options: Required<TextOptions>,
  ) {
    this.#core = coreOf(client);
    this.#options = options;
    this.#document = new TextDocument(client, [space, id], () => this.#refresh());
    const room = client.presence(space, { name: `text:${id}`.slice(0, MAX_ID_LENGTH) });
    this.#awarenessOf = (doc) => new PresenceAwareness(doc, room);
    this.#refresh();
  }

  get state(): TextState {
    return this.#state;
  }

  readonly subscribe = (listener: (state: TextState) => void): Stop =>
    follow(this, (check) => this.#listeners.add(check), listener);

  async get(options?: WaitOptions): Promise<SharedText> {
    checkOptions(options, WAIT_OPTIONS, "get");
    for (;;) {
      await firstState(this, ({ status }) => status !== "loading", options);
      // The state is read anew, so that a text which has ended meanwhile is not handed out.
      const { state } = this;
      if ("error" in state) throw state.error;
      if (state.status === "ready") return state.value;
    }
  }

  mount(create: (text: SharedText) => Stop | void): Stop {
    return mount(this, create);
  }

  close(): void {
    this.#current?.edits.flush();
    this.#document.close(new ClosedError("The text was closed"));
    this.#refresh();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  /** Brings the `Y.Doc` and the state up to date with the document. */
  #refresh(): void {
    // Observers and listeners may write, and a write tells of its change at once.
    if (this.#isRefreshing || this.#current?.bound.isBusy) return this.#refreshSoon();
    this.#isRefreshing = true;
    try {
      const before = this.#current;
      const state = this.#nextState();
      const ended = before === this.#current ? undefined : before;
      ended?.bound.empty();
      // It leaves the room before the next text's editor enters it.
      if (ended) callSafely(() => ended.text.awareness.destroy());
      this.#state = stableState(this.#state, state);
      this.#listeners.emit();
      if (ended) callSafely(() => ended.bound.doc.destroy());
    } finally {
      this.#isRefreshing = false;
    }
  }

  #nextState(): TextState {
    const reading = this.#document.read();
    let current = this.#current;
    if (reading.status !== "ready") {
      current?.edits.flush();
      this.#current = undefined;
      return reading;
    }
    if (current && this.#follow(current, reading.value)) this.#report(reading.value.added);
    else {
      this.#flush(current);
      const updates = this.#document.restart();
      current = this.#current = this.#start(updates);
      this.#report(updates);
    }
    this.#document.compactIfDue();
    const pending = reading.pending || current.edits.isGathering;
    return { status: "ready", value: current.text, stale: reading.stale, pending };
  }

  /** Applies a change. Returns whether the `Y.Doc` then has nothing that the document lacks. */
  #follow(current: Current, { added, mayHaveLost }: News): boolean {
    if (current.hasRefusedEdit || this.#document.mustRestart) return false;
    if (added.length > 0 && !current.bound.apply(added)) return false;
    if (!mayHaveLost) return true;
    return this.#follow(current, { added: this.#flush(current), mayHaveLost: false }) &&
      !current.bound.mergeInto(docOf(this.#document.updates));
  }

  /** Writes the edits that are being gathered, and reads them back. Returns what else that found. */
  #flush(current: Current | undefined): StoredUpdate[] {
    current?.edits.flush();
    const reading = this.#document.read();
    return reading.status === "ready" ? reading.value.added : [];
  }

  #start(updates: readonly StoredUpdate[]): Current {
    const doc = docOf(updates);
    const edits = new EditQueue(this.#core, doc, {
      write: (update) => this.#document.write(update),
      refused: (edit) => this.#refuse(current, edit),
    });
    const bound = new BoundDoc(doc, (transaction, isTidying) => {
      // Yjs removes needless formatting after a remote edit. Readers leave that to the writers.
      if (!isTidying || this.#document.mayWrite) edits.add(transaction);
    });
    const text = Object.freeze({ doc, awareness: this.#awarenessOf(doc) });
    const current: Current = { bound, edits, text, hasRefusedEdit: false };
    return current;
  }

  #refuse(current: Current, edit: RefusedEdit): void {
    current.hasRefusedEdit = true;
    this.#refresh();
    callSafely(this.#options.onRefused, edit);
  }

  #report(updates: readonly StoredUpdate[]): void {
    for (const update of updates) {
      if (!update.error || this.#reported.has(update)) continue;
      this.#reported.add(update);
      callSafely(this.#options.onMalformed, update.error);
    }
  }
}
