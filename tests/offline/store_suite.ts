// What every device's store and tabs must do. It runs under Deno and in browsers, so it imports no assertions.
import { type Clock, systemClock } from "../../protocol/async/clock.ts";
import { UNMATCHED } from "../../protocol/document/commit.ts";
import type { Json } from "../../protocol/json/json.ts";
import { Device } from "../../storage/device/device.ts";
import type {
  DevicePlatform,
  StoreChange,
  StoredValue,
} from "../../storage/device/store/device_store.ts";
import { ReplicaStore } from "../../storage/device/replica/replica_store.ts";
import { ReplicaWriter } from "../../storage/device/replica/replica_writer.ts";
import { storeFailure } from "../../storage/device/store/store_errors.ts";

/** No timer fires, so a case decides when each tab writes. */
const STOPPED_CLOCK: Clock = { ...systemClock, after: () => ({ cancel() {} }) };

/** Opens another tab of the case's own device. The caller of the case closes it. */
export type OpenTab = () => Promise<DevicePlatform>;

function assertSame(actual: unknown, expected: unknown): void {
  const [got, wanted] = [actual, expected].map((value) => JSON.stringify(value));
  if (got !== wanted) throw new Error(`Got ${got?.slice(0, 300)}, not ${wanted?.slice(0, 300)}`);
}

export function change(
  entries: Record<string, StoredValue | undefined>,
  rest: Partial<StoreChange> = {},
): StoreChange {
  return { unless: [], erase: [], entries: new Map(Object.entries(entries)), ...rest };
}

export const STORE_SUITE: Record<string, (open: OpenTab) => Promise<void>> = {
  async "any text and bytes come back as they were, in another tab"(open) {
    const values = {
      plain: "é😀",
      empty: "",
      number: "007",
      "nul\0key": "a\0b",
      "\ud800": '"\udc00',
      bytes: new Uint8Array([9, 0, 255, 9]).subarray(1, 3),
      "no bytes": new Uint8Array(),
      large: "x".repeat(300_000),
    };
    assertSame(await (await open()).store.write(change(values)), true);
    const read = await (await open()).store.get([...Object.keys(values), "nul", "\ud801"]);
    assertSame(read, [...Object.values(values), undefined, undefined]);
  },

  async "a scan gives the keys with its prefix, in the order of strings"(open) {
    const { store } = await open();
    const keys = ["a", "a/", "a/\0", "a/b", "a/😀", "a/\uffff", "a/\uffffz", "a0", "\uffffz"];
    await store.write(change(Object.fromEntries(keys.toReversed().map((key) => [key, key]))));
    for (const prefix of ["", "a/", "a/\uffff", "\uffff", "b"]) {
      const expected = keys.filter((key) => key.startsWith(prefix)).map((key) => [key, key]);
      assertSame(await store.scan(prefix), expected);
    }
  },

  async "a change erases first, and then sets and removes"(open) {
    const { store } = await open();
    await store.write(change({ "a/1": "old", "a/2": "old", a0: "old", b: "old" }));
    await store.write(change({ "a/2": "new", b: undefined, c: undefined }, { erase: ["a/"] }));
    assertSame(await store.scan(""), [["a/2", "new"], ["a0", "old"]]);
  },

  async "any one key of `unless` stops the whole change, and the others leave no trace"(open) {
    const { store } = await open();
    await store.write(change({ stop: "here", kept: "old" }));
    for (const unless of [["stop"], ["stop", "x"], ["x", "stop"], ["x", "stop", "y"]]) {
      const stopped = change({ added: "new", stop: undefined }, { unless, erase: ["k"] });
      assertSame(await store.write(stopped), false);
      assertSame(await store.scan(""), [["kept", "old"], ["stop", "here"]]);
    }
    assertSame(await store.write(change({ y: "new" }, { unless: ["x", "y"] })), true);
    assertSame(await store.scan(""), [["kept", "old"], ["stop", "here"], ["y", "new"]]);
  },

  async "of tabs that race to claim a key, one wins"(open) {
    const tabs = await Promise.all([open(), open(), open()]);
    const claims = await Promise.all(
      tabs.map(({ store }, i) => store.write(change({ claim: `${i}` }, { unless: ["claim"] }))),
    );
    assertSame(claims.filter(Boolean).length, 1);
    assertSame(await tabs[0].store.get(["claim"]), [`${claims.indexOf(true)}`]);
  },

  async "a tab stores nothing of a space that another has erased from an empty store"(open) {
    const [space, directory] = ["did:key:space", "did:key:directory"] as const;
    const openWriter = async () => {
      const device = new Device(await open(), STOPPED_CLOCK);
      const store = new ReplicaStore(device);
      const writer = new ReplicaWriter(device, store, { limit: Infinity, directory });
      device.parts.push(writer, { refused: () => store.refused() });
      await store.read(() => store.allHeads());
      return { device, writer };
    };
    const { store } = await open();
    for (const eraser of ["none", "working", "unable to read"]) {
      await store.write(change({}, { erase: ["replica/"] }));
      const [frozen, other] = [await openWriter(), await openWriter()];
      const moment = { time: 0, revision: 0, floor: 0 };
      frozen.writer.change(space).setSent("note", { version: UNMATCHED, value: "secret", moment });
      if (eraser === "unable to read") other.device.fail(storeFailure("damaged"));
      if (eraser !== "none") other.writer.deny(space);
      await other.device.save().catch(() => {});
      await frozen.device.save();
      const isStored = JSON.stringify(await store.scan("")).includes("secret");
      assertSame([eraser, isStored], [eraser, eraser === "none"]);
    }
  },

  async "a lock has one holder, until that lets go or closes"(open) {
    const [{ tabs: first }, { tabs: second }] = [await open(), await open()];
    /** A browser frees a lock a moment later. */
    const take = async (name: string) => {
      for (let i = 0; i < 500; i++) if (await second.tryLock(name)) return true;
    };
    const unlock = await first.tryLock("tab a/b");
    assertSame(!!await first.tryLock("tab c"), true);
    assertSame([!!await second.tryLock("tab a/b"), !!await first.tryLock("tab c")], [false, false]);
    unlock!();
    assertSame([await take("tab a/b"), !!await second.tryLock("tab c")], [true, false]);
    first.close();
    assertSame(await take("tab c"), true);
  },

  async "messages reach the other tabs in order, and not their sender"(open) {
    const tabs = [await open(), await open(), await open()].map(({ tabs }) => tabs);
    const heard = tabs.map((tab) => {
      const messages: Json[] = [];
      return new Promise((resolve) =>
        tab.listen((message) => message === "end" ? resolve(messages) : messages.push(message))
      );
    });
    for (const message of [[1, "\0"], { two: 2 }, "end"]) tabs[0].post(message);
    assertSame(await Promise.all(heard.slice(1)), Array(2).fill([[1, "\0"], { two: 2 }]));
    tabs[1].post("end");
    assertSame(await heard[0], []);
  },
};

/** Runs a case, and closes the tabs that it has opened. */
export async function runStoreCase(name: string, open: OpenTab): Promise<void> {
  const opened: DevicePlatform[] = [];
  try {
    await STORE_SUITE[name](async () => {
      const tab = await open();
      opened.push(tab);
      return tab;
    });
  } finally {
    for (const { store, tabs } of opened) {
      store.close();
      tabs.close();
    }
  }
}
