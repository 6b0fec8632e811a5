import { ABSENT } from "../../../protocol/document/commit.ts";
import { Fifo } from "../../../protocol/util/fifo.ts";
import type { Context, Lane } from "../rounds/context.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import type { Peer, Watch } from "./session.ts";
import type { Document } from "../cache/space.ts";
import { logStoreFailure, STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import { sendDocument } from "./watch_messages.ts";

/** What one round sends to one client and to all of them, though always at least one document. */
const CLIENT_BYTES = 2 * 2 ** 20;
const ROUND_BYTES = 16 * 2 ** 20;
/** Watches that one round looks at for one client: at most, and after it has run out of bytes. */
const MAX_WATCHES = 16_384;
const FEW_WATCHES = 256;

interface Debt {
  readonly peer: Peer;
  readonly watches: Fifo<Watch>;
  window: number;
}

/** The watches at the front of a debt, each with its document unless it has been cancelled. */
interface Slice {
  readonly debt: Debt;
  readonly documents: (Document | undefined)[];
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

  constructor(context: Context) {
    this.#context = context;
  }

  get hasWork(): boolean {
    return this.#ready.size > 0;
  }

  add(watch: Watch): void {
    const { peer } = watch.session;
    let debt = this.#debts.get(peer);
    if (!debt) {
      this.#debts.set(peer, debt = { peer, watches: new Fifo(), window: MAX_WATCHES });
      this.#ready.add(debt);
    }
    debt.watches.push(watch);
  }

  forget(peer: Peer): void {
    this.#ready.delete(this.#debts.get(peer)!);
    this.#debts.delete(peer);
  }

  async run(): Promise<void> {
    const { cache } = this.#context;
    let slices = [...this.#ready].flatMap((debt) => this.#slice(debt));
    try {
      await cache.loadHeads(slices.flatMap(({ documents }) => documents.filter((d) => !!d)));
      const toSend: Document[] = [];
      slices = fitToBudget(slices, toSend);
      await cache.loadBodies(toSend);
    } catch (error) {
      logStoreFailure(this.#context, error);
    }
    for (const { debt, documents } of slices) {
      for (const document of documents) deliver(debt.watches.shift()!, document);
      if (this.#debts.get(debt.peer) !== debt) continue;
      if (debt.watches.size === 0) this.forget(debt.peer);
      else if (this.#ready.delete(debt)) this.#ready.add(debt);
    }
  }

  #slice(debt: Debt): Slice[] {
    const { cache, settings } = this.#context;
    if (debt.peer.socket.backlog > Math.min(CLIENT_BYTES, settings.limits.backlogBytes / 2)) {
      this.#ready.delete(debt);
      debt.peer.socket.whenDrained(() => {
        if (!this.#debts.has(debt.peer)) return;
        this.#ready.add(debt);
        this.#context.wake();
      });
      return [];
    }
    const documents: Slice["documents"] = [];
    for (let i = 0; i < debt.window; i++) {
      const watch = debt.watches.peek(i);
      if (!watch || watch.session.opening) break;
      const { session, name } = watch;
      const space = session.watches.has(watch) ? session.openIn : undefined;
      documents.push(space && cache.document(space, instanceKey(name, session.actor)));
    }
    return [{ debt, documents }];
  }
}

/** Cuts the slices down to what this round may send, and lists the documents that it will. */
function fitToBudget(slices: Slice[], toSend: Document[]): Slice[] {
  let roundBytes = 0;
  return slices.filter(({ debt, documents }) => {
    if (roundBytes >= ROUND_BYTES) return false;
    let bytes = 0;
    let count = 0;
    for (; count < documents.length && bytes < CLIENT_BYTES; count++) {
      const document = documents[count];
      if (!document || isHeld(debt.watches.peek(count)!, document)) continue;
      toSend.push(document);
      bytes += document.size;
    }
    debt.window = Math.min(MAX_WATCHES, Math.max(FEW_WATCHES, 2 * count));
    documents.length = count;
    roundBytes += bytes;
    return true;
  });
}

function isHeld({ holding, session }: Watch, { version }: Document): boolean {
  // "Absent" is the one version that can come round again. Once this session has committed, its
  // client may have put its own write on the copy that it declared.
  return version !== undefined && holding === version && (version !== ABSENT || !session.watermark);
}

function deliver(watch: Watch, document: Document | undefined): void {
  const { session } = watch;
  const { barriers } = session.peer;
  // A session that ended while the store was read has no watches left.
  if (document && session.watches.has(watch)) {
    const held = isHeld(watch, document);
    if (held || document.loaded) {
      if (!held) {
        sendDocument(
          watch,
          document.version!,
          document.version === ABSENT ? undefined : document.text,
        );
      }
      watch.document = document;
      document.watchers.add(watch);
    } else session.refuse(STORE_UNAVAILABLE);
  }
  barriers.finish(watch.ticket);
}
