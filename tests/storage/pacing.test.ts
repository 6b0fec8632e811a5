import { assert, assertEquals } from "@std/assert";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { afterIo } from "../../storage/endpoint/after_io.ts";
import { PacedReader } from "../../storage/endpoint/paced_reader.ts";
import { ReadShares } from "../../storage/endpoint/read_shares.ts";
import { CommitQueue, SHARED_DEPTH } from "../../storage/server/commit/commit_queue.ts";
import type { Queued } from "../../storage/server/commit/turns.ts";
import type { Context } from "../../storage/server/rounds/context.ts";
import { Tasks } from "../../storage/server/rounds/tasks.ts";
import { ManualClock } from "../support/manual_clock.ts";

/** Sockets on which each chunk takes three milliseconds to read. */
function slowSockets({ burst }: { burst?: number } = { burst: 4 }) {
  const clock = new ManualClock();
  const shares = new ReadShares(clock, burst);
  const read: string[] = [];
  const open = (principal?: string) => {
    const socket = { isPaused: false };
    const reader = new PacedReader(shares, {
      principal: () => principal,
      receive: (chunk) => (read.push(chunk), clock.skew += 3),
      setPaused: (paused) => socket.isPaused = paused,
    });
    return Object.assign(socket, { reader });
  };
  return { clock, read, open };
}

Deno.test("a principal's sockets share one part of the time, and others are read meanwhile", async () => {
  const { clock, read, open } = slowSockets();
  const flood = ["a", "b", "c"].map((name) => ({ name, socket: open("flood") }));
  for (const { name, socket } of flood) for (const n of [1, 2, 3]) socket.reader.arrived(name + n);
  open("bystander").reader.arrived("small");
  assertEquals(read, ["a1", "a2", "small"]);
  assert(flood.every(({ socket }) => socket.isPaused));
  await clock.advance(1);
  assert(read.length <= 5);
  await clock.advance(200);
  assertEquals(read.slice(3), ["a3", "b1", "c1", "b2", "c2", "b3", "c3"]);
  assert(flood.every(({ socket }) => !socket.isPaused));
});

Deno.test("a principal who has been quiet may send a few frames without a pause, but no flood", () => {
  const { read, open } = slowSockets({});
  const socket = open("returning");
  for (const chunk of "abcd") socket.reader.arrived(chunk);
  assertEquals([read.length, socket.isPaused], [4, false]);
  for (const chunk of "efghijklmn") socket.reader.arrived(chunk);
  assert(socket.isPaused && read.length < 10);
});

Deno.test("a socket stays paused while either its share or its receiver says so", async () => {
  const { clock, open } = slowSockets();
  const socket = open("flood");
  for (const chunk of "abc") socket.reader.arrived(chunk);
  socket.reader.setPaused(false);
  assert(socket.isPaused);
  socket.reader.setPaused(true);
  await clock.advance(200);
  assert(socket.isPaused);
  socket.reader.setPaused(false);
  assert(!socket.isPaused);
});

Deno.test("chunks that wait are read once when their socket closes, or the clock is set back", async () => {
  const { clock, read, open } = slowSockets();
  const [closing, staying] = [open("flood"), open("flood")];
  for (const chunk of "abcd") closing.reader.arrived(chunk);
  staying.reader.arrived("e");
  closing.reader.flush();
  clock.skew -= 3_600_000;
  await clock.advance(200);
  assertEquals(read.join(""), "abcde");
});

Deno.test("work that waits for the sockets goes on only after they have been read", async () => {
  await using server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const sender = connect((server.address() as { port: number }).port, "127.0.0.1").setNoDelay();
  const [[receiver]] = await Promise.all([once(server, "connection"), once(sender, "connect")]);
  let read = 0;
  receiver.on("data", (bytes: Uint8Array) => read += bytes.length);
  sender.write("x");
  await once(receiver, "data");
  const seen = [];
  for (let i = 0; i < 5; i++) {
    sender.write("x");
    seen.push(await new Promise((resolve) => afterIo(() => resolve(read))));
  }
  sender.end();
  await Promise.all([once(sender, "close"), once(receiver, "close")]);
  assertEquals(seen, [2, 3, 4, 5, 6]);
});

Deno.test("a batch takes fewer of one principal's commits while another is writing too", () => {
  const queue = new CommitQueue();
  const push = (principal: string) =>
    queue.push({ session: { actor: { principal } }, commit: {}, size: 1 } as unknown as Queued);
  for (let i = 0; i < 3_000; i++) push("flood");
  assertEquals(queue.front(512).length, 1_024);
  push("bystander");
  const front = queue.front(512);
  assertEquals(front.length, SHARED_DEPTH + 1);
  queue.remove(front[1]);
  const later = Array.from({ length: 40 }, () => queue.front(512).length);
  assertEquals([later[0], later.at(-1)], [SHARED_DEPTH, 1_024]);
});

Deno.test("a principal's part of the time for reading is smaller while another is sending too", async () => {
  const readIn60 = async (isShared: boolean) => {
    const { clock, read, open } = slowSockets();
    if (isShared) open("bystander").reader.arrived("");
    const { reader } = open("flood");
    for (let i = 0; i < 50; i++) reader.arrived("chunk");
    while (clock.elapsed + clock.skew < 60) await clock.advance(1);
    return read.filter(Boolean).length;
  };
  assertEquals([await readIn60(false), await readIn60(true)], [11, 5]);
});

Deno.test("tasks get as much of a round as the lanes before them took, within a bound", async () => {
  const doneAfter = async (elapsed: number) => {
    const clock = new ManualClock();
    const tasks = new Tasks({ clock, active: { note() {} }, wake() {} } as unknown as Context);
    for (let i = 0; i < 16; i++) tasks.add(() => Promise.resolve(clock.skew += 5), "reader");
    await tasks.run(elapsed);
    return clock.skew / 5;
  };
  assertEquals([await doneAfter(0), await doneAfter(20), await doneAfter(1_000)], [1, 4, 10]);
});
