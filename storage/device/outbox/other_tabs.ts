import { isDirectory } from "../../../protocol/access/directory.ts";
import type { Timer } from "../../../protocol/async/clock.ts";
import type { Stop } from "../../../protocol/async/listeners.ts";
import { oncePerTick } from "../../../protocol/async/once_per_tick.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { deepFreeze } from "../../../protocol/json/json.ts";
import type { Position } from "../../../protocol/optimistic/position.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { Replica } from "../../replica/replica.ts";
import type { Device, DevicePart, News } from "../device.ts";
import { ForeignRequest } from "./foreign_request.ts";
import type { RequestContext } from "./own_requests.ts";
import { admits } from "../requests/request_order.ts";
import { type ForeignContext, ForeignWrite } from "./foreign_write.ts";
import { StampWatch } from "./stamp_watch.ts";
import { OUTBOX, type StoredWrite, tabKey, tabLock, writeKey } from "./stored_write.ts";

/** How often an online tab tries the locks of those whose writes it shows. */
const POLL = 500;
/** After this many tries in which none of a living tab's writes has ended, this tab's go ahead of them. */
const PATIENCE = 4;

type Foreign = ForeignWrite | ForeignRequest;

/** Another tab that has writes in the store. */
interface Tab {
  /** By their keys, in the order in which they were made. */
  readonly writes: Map<string, Foreign>;
  /** The tries of its lock since one of its writes last ended. */
  tries: number;
  /** The `time` of its latest write. */
  latest: number;
  /** Set once this tab holds its lock. */
  unlock?: Stop;
}

/** Takes out a tab's writes to a space that must go behind one which was stored after them. */
function takeLater({ writes }: Tab, { space, time }: StoredWrite): Foreign[] {
  const later = [...writes.values()]
    .filter(({ stored }) => stored.space === space && stored.time > time);
  for (const write of later) {
    writes.delete(writeKey(write.stored));
    write.park();
  }
  return later;
}

/** Shows the unsent writes of the other tabs, and delivers those of tabs that have gone. */
export class OtherTabs implements DevicePart {
  /** How many writes of other tabs have not ended. */
  count = 0;
  readonly #device: Device;
  readonly #context: ForeignContext & RequestContext;
  readonly #countChanged: () => void;
  readonly #tabs = new Map<string, Tab>();
  readonly #bySpace = new SetMap<Replica, Foreign>();
  readonly #followed = new WeakSet<Replica>();
  /** The news that came before the first read of the store, or during one, which may or may not include it. */
  #heardMeanwhile: News[] | undefined = [];
  #reading: Promise<unknown> = Promise.resolve();
  readonly #rereadSoon = oncePerTick(() => this.reread().catch(() => {}));
  #poll: Timer | "polling" | undefined;
  #polled: Promise<void> | undefined;
  #watchesAllStamps = false;

  constructor(
    device: Device,
    context: Omit<ForeignContext, "ended"> & RequestContext,
    countChanged: () => void,
  ) {
    this.#device = device;
    this.#context = { ...context, ended: (write) => this.#ended(write) };
    this.#countChanged = oncePerTick(countChanged);
  }

  async start(): Promise<void> {
    const { client } = this.#context.storage;
    this.#device.tell(["hello"]);
    await this.#read(OUTBOX).catch(() => {});
    let wasOnline = false;
    const follow = () => {
      const isOnline = client.status.status === "online";
      if (isOnline && !wasOnline) this.#wentOnline();
      wasOnline = isOnline;
    };
    client.subscribeStatus(follow);
    follow();
  }

  reread(): Promise<unknown> {
    return this.#read(OUTBOX);
  }

  stop(): void {
    if (typeof this.#poll === "object") this.#poll.cancel();
  }

  /**
   * Resolves when the adopted writes that have left their queues have ended, and those that failed are
   * listed. `withRequests` adds the adopted requests, among which an upload may take long.
   */
  async settled(space: DID | undefined, withRequests: boolean): Promise<void> {
    if (this.count === 0) return;
    // The writes to a denied space are in no queue, and fail as they are adopted.
    await this.#polled;
    for (const write of [...this.#tabs.values()].flatMap(({ writes }) => [...writes.values()])) {
      const isAwaited = withRequests && (!space || write.stored.space === space);
      if (isAwaited && write instanceof ForeignRequest) await write.delivery;
    }
    await this.#context.outbox.unsettled.settled(space);
  }

  /** From now on every space knows which stamped writes its documents include. */
  watchAllStamps(): void {
    if (this.#watchesAllStamps) return;
    this.#watchesAllStamps = true;
    const watch = (replica: Replica) => isDirectory(replica.space) || StampWatch.of(replica);
    this.#context.storage.openListeners.add(watch);
    for (const replica of this.#context.storage.all()) watch(replica);
  }

  heard(news: News): void {
    const [kind, subject, outcome] = news;
    this.watchAllStamps();
    if (kind === "hello") return this.#device.tell(["here"]);
    if (kind === "online") return this.#context.storage.client.redialNow();
    if (kind !== "stored" && kind !== "ended") return;
    if (this.#heardMeanwhile) return void this.#heardMeanwhile.push(news);
    if (kind === "stored") return this.#heardOf(JSON.parse(subject as string));
    const key = subject as string;
    const write = this.#tabs.get(key.split("/")[1])?.writes.get(key);
    if (write && !write.adoption) this.#removed(write, outcome === "applied");
  }

  /** News may be older than a read. A write that has left the store must not displace those that followed it. */
  #heardOf(stored: StoredWrite): void {
    const tab = this.#tabs.get(stored.tab);
    const isInOrder = !tab || stored.time >= tab.latest || tab.writes.has(writeKey(stored));
    if (isInOrder) this.#put(stored);
    else this.#rereadSoon();
  }

  /** Brings the writes under `prefix` in line with the store. Returns its other keys there. */
  #read(prefix: string): Promise<Map<string, string>> {
    const read = this.#reading.then(async () => {
      const heard: News[] = this.#heardMeanwhile ??= [];
      try {
        const rows = new Map(await this.#device.use((store) => store.scan(prefix))) as Map<
          string,
          string
        >;
        const writes = [...rows].filter(([key]) => !key.endsWith("/"))
          .flatMap(([key, text]) =>
            this.#device.parse<StoredWrite>(key, text, (it) => writeKey(it) === key && it.space) ??
              []
          ).sort((a, b) => a.time - b.time);
        for (const tab of this.#tabs.values()) {
          for (const [key, write] of tab.writes) {
            if (key.startsWith(prefix) && !rows.has(key) && !write.adoption) {
              this.#removed(write, true);
            }
          }
        }
        if (!this.#device.isClosed) { for (const write of writes) this.#put(write); }
        return rows;
      } finally {
        this.#heardMeanwhile = undefined;
        if (!this.#device.isClosed) { for (const news of heard) this.heard(news); }
      }
    });
    this.#reading = read.catch(() => {});
    return read;
  }

  #put(stored: StoredWrite): void {
    const { outbox, storage } = this.#context;
    let tab = this.#tabs.get(stored.tab);
    // Once its writes are adopted, this tab knows more of them than the store does.
    if (stored.tab === outbox.tab || tab?.unlock) return;
    if (!tab) this.#tabs.set(stored.tab, tab = { writes: new Map(), tries: 0, latest: 0 });
    outbox.time = Math.max(outbox.time, stored.time);
    const known = tab.writes.get(writeKey(deepFreeze(stored)));
    if (known) {
      known.stored = stored;
      return known.check();
    }
    const write: Foreign = stored.request
      ? new ForeignRequest(this.#context, stored, () => this.#ended(write))
      : new ForeignWrite(this.#context, stored);
    const replica = storage.open(stored.space);
    const overtaken = stored.time < tab.latest ? takeLater(tab, stored) : [];
    tab.latest = Math.max(tab.latest, stored.time);
    for (const each of [write, ...overtaken]) tab.writes.set(writeKey(each.stored), each);
    this.#bySpace.add(replica, write);
    this.#follow(replica);
    this.count++;
    this.#countChanged();
    for (const each of [write, ...overtaken]) {
      if (tab.tries < PATIENCE) each.enqueue(this.#earlierPlace(each.stored));
      else each.check();
    }
    this.#pollSoon();
  }

  /** The place for a write that is heard of after later ones of other tabs, which may have shown it. */
  #earlierPlace({ tab, space, time }: StoredWrite): Position | undefined {
    if (!this.#tabs.entries().some(([id, { latest }]) => id !== tab && latest > time)) {
      return undefined;
    }
    // A place behind a later write to another space would push its tab's next writes behind that too.
    const all = [...this.#tabs.values()].flatMap(({ writes }) => [...writes.values()]);
    let [earlier, later] = [0, Infinity];
    for (const { stored, position, state } of all) {
      const isAhead = stored.tab === tab || (stored.space === space && state === "queued");
      if (isAhead && stored.time < time) earlier = Math.max(earlier, position);
    }
    for (const { stored, position, state } of all) {
      const isLater = state === "queued" && stored.time > time && position > earlier;
      if (isLater) later = Math.min(later, position);
    }
    if (later === Infinity) return undefined;
    for (const { position } of all) if (position < later) earlier = Math.max(earlier, position);
    return this.#context.storage.positions.between(earlier, later);
  }

  /** One that was applied keeps showing until this tab's documents include it. */
  #removed(write: Foreign, wasApplied: boolean): void {
    write.isRemoved = true;
    const { request } = write.stored;
    // The space is not opened before such a request has ended.
    if (!wasApplied || (request && admits(request))) return write.end();
    this.#context.storage.open(write.stored.space).session.synced().then(() => write.end());
  }

  #follow(replica: Replica): void {
    if (this.#followed.has(replica)) return;
    this.#followed.add(replica);
    const check = () => [...this.#bySpace.get(replica)].forEach((write) => write.check());
    const isRefused = () => !!(replica.denial ?? replica.failure);
    let wasRefused = isRefused();
    // After the rest of the server's frame.
    const checkSoon = oncePerTick(() => {
      if (wasRefused) this.#putBack(replica);
      wasRefused = isRefused();
      check();
    });
    StampWatch.of(replica).listeners.add(check);
    replica.statusListeners.add(() => {
      wasRefused ||= isRefused();
      checkSoon();
    });
  }

  /** A refusal empties a space's queue. The writes return in the order in which they were made, whoever adopts them. */
  #putBack(replica: Replica): void {
    const writes = [...this.#bySpace.get(replica)].sort((a, b) => a.stored.time - b.stored.time);
    for (const write of writes) {
      const isAwaited = !write.isRemoved && this.#tabs.get(write.stored.tab)!.tries < PATIENCE;
      if (isAwaited && write instanceof ForeignWrite) write.enqueue();
    }
  }

  #ended(write: Foreign): void {
    const { tab: id, space } = write.stored;
    const tab = this.#tabs.get(id)!;
    tab.writes.delete(writeKey(write.stored));
    if (tab.tries < PATIENCE) tab.tries = 0;
    this.#bySpace.delete(this.#context.storage.open(space), write);
    const uncount = () => {
      this.count--;
      this.#countChanged();
    };
    if (tab.writes.size > 0) return uncount();
    if (!tab.unlock) {
      this.#tabs.delete(id);
      return uncount();
    }
    // The last one counts until the save has listed those that failed.
    // Until the store has lost them, the lock keeps others from delivering them again.
    this.#device.save().then(() => {
      this.#tabs.delete(id);
      tab.unlock!();
    }, () => {}).then(uncount);
  }

  #wentOnline(): void {
    this.#device.tell(["online"]);
    this.stop();
    if (this.#poll !== "polling") this.#polled = this.#pollNow(this.#read(OUTBOX));
  }

  #pollSoon(): void {
    if (this.#poll || this.count === 0 || this.#device.isClosed) return;
    if (this.#context.storage.client.status.status !== "online") return;
    this.#poll = this.#device.clock.after(POLL, () => this.#polled = this.#pollNow());
  }

  async #pollNow(after?: Promise<unknown>): Promise<void> {
    this.#poll = "polling";
    await after?.catch(() => {});
    await Promise.all([...this.#tabs].map(([id, tab]) => this.#visit(id, tab).catch(() => {})));
    this.#poll = undefined;
    this.#pollSoon();
  }

  async #visit(id: string, tab: Tab): Promise<void> {
    const { storage } = this.#context;
    if (this.#device.isClosed || storage.client.status.status !== "online") return;
    // If the store can't be read, this tab's writes go ahead as they do of a frozen tab's.
    if (!tab.unlock) await this.#adopt(id, tab).catch(() => {});
    for (const write of [...tab.writes.values()]) write.check();
    const writes = [...tab.writes.values()].filter(({ isRemoved }) => !isRemoved);
    if (!tab.unlock && ++tab.tries < PATIENCE) return;
    if (!tab.unlock) return writes.forEach((write) => write.park());
    // A space takes a tab's writes in their order, so those behind a parked one get new places too.
    const interrupted = new Set<string>();
    for (const write of writes) {
      const { space } = write.stored;
      if (write.state === "parked") interrupted.add(space);
      if (interrupted.has(space)) write.park();
      write.enqueue();
      StampWatch.of(storage.open(space)).retry(this.#device.clock.now());
    }
  }

  async #adopt(id: string, tab: Tab): Promise<void> {
    const unlock = await this.#device.tabs.tryLock(tabLock(id));
    if (!unlock) return;
    try {
      const key = tabKey(id);
      // Its writes may follow one whose tab was killed before it could tell of it.
      const rows = await this.#read(this.#device.awaitsNews ? OUTBOX : key);
      const unsentFrom = Number(rows.get(key) ?? Infinity);
      const writes = [...tab.writes.values()].map(({ stored }) => stored);
      if (unsentFrom < Infinity) await this.#context.outbox.willSendFor(id, writes);
      const adopted = [...tab.writes.values()].filter(({ isRemoved }) => !isRemoved);
      if (this.#tabs.get(id) !== tab || adopted.length === 0) return unlock();
      tab.unlock = unlock;
      for (const write of adopted) {
        // A failing store can't have been told of a connection. Only a write without a stamp waits for that.
        const isInDoubt = !!this.#device.error && !write.stored.isUnstamped;
        write.adoption = { mayHaveBeenSent: isInDoubt || write.stored.time < unsentFrom };
      }
    } catch (error) {
      unlock();
      throw error;
    }
  }
}
