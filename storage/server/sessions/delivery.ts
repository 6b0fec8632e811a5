import { ABSENT } from "../../../protocol/document/commit.ts";
import { Fifo } from "../../../protocol/util/fifo.ts";
import { isBehind } from "../../endpoint/outbox.ts";
import type { Context, Lane } from "../rounds/context.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import type { Peer, Watch } from "./session.ts";
import type { Cache } from "../cache/cache.ts";
import type { Document } from "../cache/space.ts";
import { logStoreFailure, STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import { sendDocument } from "./watch_messages.ts";
import type { Loan } from "../rounds/large_documents.ts";

/** What one round sends for one principal and for all of them, though always at least one document. */
const PRINCIPAL_BYTES = 512 * 1024;
const ROUND_BYTES = 2 ** 20;
/** Documents leave in frames of about this size, which need no chunks and can be read as they come. */
const FRAME_BYTES = 96 * 1024;
/** About what a message adds to its document. */
const MESSAGE_BYTES = 72;
/** Watches that one round looks at for one principal: at most, and after it has run out of bytes. */
const MAX_WATCHES = 4_096;
const FEW_WATCHES = 256;

interface Debt {
  readonly peer: Peer;
  readonly watches: Fifo<Watch>;
  /** Whose share it is sent from: the principal of the watch that began it. */
  readonly principal: string;
  window: number;
  /** The text of the large document that its first watch needs. */
  loan?: Loan;
}

/** The watches at the front of a debt, each with its document unless it has been cancelled. */
interface Slice {
  readonly debt: Debt;
  readonly documents: (Document | undefined)[];
  /** The document after those, if it has to be borrowed before it can be sent. */
  large?: Document;
}

/**
 * Brings new watches up to date, sending each document that differs from what the client holds.
 * It goes only as fast as the client reads, so a catch-up of any size takes bounded memory.
 */
export class Delivery implements Lane {
  readonly #context: Context;
  readonly #debts = new Map<Peer, Debt>();
  /** The debts whose clients can take more, longest waiting first. */
  readonly #ready = new Set<Debt>();
  /** The debts that wait for their loans. */
  readonly #borrowing = new Set<Debt>();

  constructor(context: Context) {
    this.#context = context;
    context.largeDocuments.listeners.add(() => {
      for (const debt of this.#borrowing) {
        if (!debt.loan!.isReady) continue;
        this.#borrowing.delete(debt);
        this.#ready.add(debt);
        context.wake();
      }
    });
  }

  get hasWork(): boolean {
    return this.#ready.size > 0;
  }

  add(watch: Watch): void {
    const { peer, actor: { principal } } = watch.session;
    let debt = this.#debts.get(peer);
    if (!debt) {
      this.#debts.set(peer, debt = { peer, principal, watches: new Fifo(), window: MAX_WATCHES });
      this.#ready.add(debt);
    }
    debt.watches.push(watch);
  }

  forget(peer: Peer): void {
    const debt = this.#debts.get(peer);
    if (!debt) return;
    debt.loan?.release();
    this.#ready.delete(debt);
    this.#borrowing.delete(debt);
    this.#debts.delete(peer);
  }

  async run(): Promise<void> {
    const { cache } = this.#context;
    let slices = this.#slices();
    try {
      await loadHeads(cache, slices);
      const toSend: Document[] = [];
      slices = fitToBudget(slices, toSend);
      await cache.loadBodies(toSend);
    } catch (error) {
      logStoreFailure(this.#context, error);
    }
    for (const { debt, documents, large } of slices) {
      let unsent = 0;
      for (const document of documents) {
        unsent += deliver(debt.watches.shift()!, document);
        if (unsent < FRAME_BYTES) continue;
        debt.peer.outbox.flush();
        unsent = 0;
      }
      if (this.#debts.get(debt.peer) !== debt) continue;
      endLoan(debt);
      this.#ready.delete(debt);
      if (debt.watches.size === 0) this.forget(debt.peer);
      else if (!large) this.#ready.add(debt);
      else {
        debt.loan = this.#context.largeDocuments.lendText(large, debt.principal);
        this.#borrowing.add(debt);
      }
    }
  }

  /** The front of each ready debt, for as long as its principal and the round have watches left. */
  #slices(): Slice[] {
    const slices: Slice[] = [];
    const looked = new Map<string, number>();
    let total = 0;
    for (const debt of this.#ready) {
      if (total >= 2 * MAX_WATCHES) break;
      const before = looked.get(debt.principal) ?? 0;
      const slice = before < MAX_WATCHES && this.#slice(debt);
      if (!slice) continue;
      slices.push(slice);
      looked.set(debt.principal, before + slice.documents.length);
      total += slice.documents.length;
    }
    return slices;
  }

  #slice(debt: Debt): Slice | undefined {
    const { cache, settings } = this.#context;
    if (isBehind(debt.peer.socket, settings.limits)) {
      endLoan(debt);
      this.#ready.delete(debt);
      debt.peer.socket.whenDrained(() => {
        if (!this.#debts.has(debt.peer)) return;
        this.#ready.add(debt);
        this.#context.wake();
      });
      return undefined;
    }
    const documents: Slice["documents"] = [];
    for (let i = 0; i < debt.window; i++) {
      const watch = debt.watches.peek(i);
      if (!watch || watch.session.opening) break;
      const { session, name } = watch;
      const space = session.watches.has(watch) ? session.openIn : undefined;
      documents.push(space && cache.document(space, instanceKey(name, session.actor)));
    }
    return { debt, documents };
  }
}

/** Reads the heads that are unknown, and if their clients mostly hold nothing, small bodies too. */
function loadHeads(cache: Cache, slices: readonly Slice[]): Promise<void> | undefined {
  const unknown: Document[] = [];
  let unheld = 0;
  for (const { debt, documents } of slices) {
    documents.forEach((document, i) => {
      if (!document || document.version !== undefined) return;
      unknown.push(document);
      if (debt.watches.peek(i)!.holding === undefined) unheld++;
    });
  }
  return cache.loadHeads(unknown, 2 * unheld > unknown.length);
}

function endLoan(debt: Debt): void {
  debt.loan?.release();
  debt.loan = undefined;
}

/** Cuts the slices down to what this round may send, and lists the documents that it will. */
function fitToBudget(slices: Slice[], toSend: Document[]): Slice[] {
  const sent = new Map<string, number>();
  let roundBytes = 0;
  return slices.filter((slice) => {
    const { debt, documents } = slice;
    const before = sent.get(debt.principal) ?? 0;
    if (roundBytes >= ROUND_BYTES || before >= PRINCIPAL_BYTES) return false;
    let bytes = 0;
    let count = 0;
    for (; count < documents.length && before + bytes < PRINCIPAL_BYTES; count++) {
      const document = documents[count];
      if (!document || isHeld(debt.watches.peek(count)!, document)) continue;
      if (document.isSlowToSend && !(debt.loan && count === 0)) {
        slice.large = document;
        break;
      }
      toSend.push(document);
      bytes += document.size;
    }
    debt.window = Math.min(MAX_WATCHES, Math.max(FEW_WATCHES, 2 * count));
    documents.length = count;
    sent.set(debt.principal, before + bytes);
    // A large document's text is ready, and goes out over time.
    roundBytes += Math.min(bytes, PRINCIPAL_BYTES);
    return true;
  });
}

function isHeld({ holding, session }: Watch, { version }: Document): boolean {
  // "Absent" is the one version that can come round again. Once this session has committed, its
  // client may have put its own write on the copy that it declared.
  return version !== undefined && holding === version && (version !== ABSENT || !session.watermark);
}

/** Returns about how many bytes it has sent. */
function deliver(watch: Watch, document: Document | undefined): number {
  const { session } = watch;
  const { barriers, cache } = session.peer;
  let bytes = 0;
  // A session that ended while the store was read has no watches left.
  if (document && session.watches.has(watch)) {
    const held = isHeld(watch, document);
    if (held || document.loaded) {
      if (!held) {
        const version = document.version!;
        sendDocument(watch, version, version === ABSENT ? undefined : document.text);
        bytes = MESSAGE_BYTES + document.size;
        // Its text may have just been made.
        cache.touch(document);
      }
      watch.document = document;
      document.watchers.add(watch);
    } else session.refuse(STORE_UNAVAILABLE);
  }
  barriers.finish(watch.ticket);
  return bytes;
}
