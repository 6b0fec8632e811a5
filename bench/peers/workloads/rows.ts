import * as bundles from "./bundles.ts";
import * as collections from "./collections.ts";
import * as floors from "./floors.ts";
import { firstNine, sample } from "./measure.ts";
import * as own from "./own.ts";
import * as shapes from "./shapes.ts";
import * as shared from "./shared.ts";
import * as together from "./together.ts";
import { SERVES_BANK, transfers } from "./transfers/postern.ts";
import { storedProcedure } from "./transfers/postgres.ts";
import * as untuned from "./untuned.ts";

export interface Row {
  readonly title: string;
  /** With `/s`, more is better. */
  readonly unit: "ms" | "µs" | "/s" | "B" | "KB" | "MB";
  readonly run: shared.Workload;
  /** Those that run it besides Postern. */
  readonly peers?: readonly string[];
  readonly env?: Record<string, string>;
}

const row = (title: string, unit: Row["unit"], run: Row["run"], rest?: Partial<Row>): Row => ({
  title,
  unit,
  run,
  ...rest,
});
const SYNC = { peers: ["sharedb", "hocuspocus"] };
// Hocuspocus did not finish reconnecting 10,000 documents within three minutes.
const SHAREDB = { peers: ["sharedb"] };
const ACCESS = { peers: ["cojson"] };
const TOGETHER = { peers: ["hocuspocus"], env: { HOCUSPOCUS_SQLITE: "1" } };
const SMALL = { env: { CACHE_BYTES: `${own.SMALL_CACHE}` } };
const pipelined = shared.writes(100, "createTogether");

export const ROWS: Record<string, Row> = {
  reconnect: row("Reconnect 1,000 spaces, from the drop", "ms", shared.reconnect(1_000), SYNC),
  changed: row(
    "The same with 10% changed, from the redial",
    "ms",
    shared.reconnectChanged(sample),
    SYNC,
  ),
  changedFirst: row(
    "The same, the first nine of a new process",
    "ms",
    shared.reconnectChanged(firstNine),
    SYNC,
  ),
  storm: row("500 clients × 4 spaces dropped at once †", "ms", shared.storm, SYNC),
  pipelined: row("Writes, 100 in flight on 100 documents", "/s", pipelined, SYNC),
  serial: row("Writes, one at a time", "/s", shared.writes(1, "create"), SYNC),
  lockstep: row("Deliveries to 200 subscribers, in lockstep †", "/s", shared.fanOut(1), SYNC),
  fanOut: row("The same with 100 documents changing †", "/s", shared.fanOut(100), SYNC),
  fanOutSpread: row(
    "The same, each in its own space †",
    "/s",
    shared.fanOut(100, "create"),
    SHAREDB,
  ),
  revoke: row("Revoke, until the host knows", "ms", shared.access("revoke"), ACCESS),
  regrant: row("Regrant, until the data is back", "ms", shared.access("regrant"), ACCESS),
  groupRevoke: row(
    "Revoke through a group, until the host knows",
    "ms",
    shared.access("revoke", { throughGroup: true }),
    ACCESS,
  ),
  bigLoad: row("Load one space of 10,000 documents", "ms", shapes.bigSpace("load"), SHAREDB),
  bigReconnect: row("Reconnect that space", "ms", shapes.bigSpace("reconnect"), SHAREDB),
  spread: row("Writes, 100 in flight in 100 spaces", "/s", shared.writes(100, "create"), SYNC),
  farReconnect: row(
    "Reconnect 1,000 spaces, 50 ms away",
    "ms",
    shapes.distant(shared.reconnect(1_000)),
    SYNC,
  ),
  farWrites: row(
    "Writes, 100 in flight, 50 ms away",
    "/s",
    shapes.distant(shared.writes(100, "createTogether", 5)),
    SYNC,
  ),
  typing: row("Text: 20 editors type 200,000 keystrokes", "/s", together.typing(), TOGETHER),
  typingBatched: row(
    "The same, with Hocuspocus's clients batching 20 ms",
    "/s",
    together.typing(20),
    TOGETHER,
  ),
  typingInStep: row(
    "Text: 20 editors, each awaiting every keystroke",
    "/s",
    together.typingInStep,
    TOGETHER,
  ),
  textLoad: row(
    "Text: load 200,000 keystrokes from a reopened store",
    "ms",
    together.coldLoad,
    TOGETHER,
  ),
  presence: row(
    "Presence: deliveries among 200 peers who all move",
    "/s",
    together.presence(200),
    TOGETHER,
  ),
  presenceOne: row("The same when one moves", "/s", together.presence(1), TOGETHER),

  reconnect10k: row("Reconnect 10,000 spaces, from the drop", "ms", shared.reconnect(10_000)),
  warm: row("Reconnect 1,000 spaces, from the redial", "ms", own.cold("drop")),
  restart: row(
    "The same to a reopened store",
    "ms",
    own.cold("restart"),
  ),
  respawn: row("The same to a new server process", "ms", own.cold("respawn")),
  coldLoad: row("Load 1,000 spaces of 20 documents from a reopened store", "ms", shapes.coldLoad),
  retryOne: row("One retry", "ms", own.retryBurst(1)),
  retryBurst: row("A burst of 1,000 retries of one space", "ms", own.retryBurst(1_000)),
  retryUnshared: row("1,000 retries, one after another", "ms", own.retryUnshared),
  retryMany: row("Retry 1,000 different refused spaces", "ms", own.retryMany),
  reconnectRefused: row("Reconnect those spaces", "ms", own.reconnectRefused),
  purge: row("Host time to purge 10,000 subscribed documents", "ms", own.purge),
  fieldTime: row(
    "One field of a 1 MB document, writer to reader",
    "ms",
    own.large("field", "time"),
  ),
  fieldWire: row("… on both sockets", "B", own.large("field", "wire")),
  fieldWorker: row("… across both worker boundaries", "B", own.large("field", "worker")),
  pushTime: row(
    "One push on a 100,000-item list, writer to reader",
    "ms",
    own.large("push", "time"),
  ),
  pushWire: row("… on both sockets", "B", own.large("push", "wire")),
  pushWorker: row("… across both worker boundaries", "B", own.large("push", "worker")),
  bigList: row("A grant among 5,000 members, until a member list shows it", "ms", shapes.bigList),
  increments: row("50 writers on one counter, by `increment`", "/s", shapes.counter("increment")),
  updates: row("50 writers on one counter, by `update`", "/s", shapes.counter("update")),
  served: row(
    "Served transfers between 100,000 accounts",
    "/s",
    transfers("handler", "uniform"),
    SERVES_BANK,
  ),
  transact: row("… by the host's `transact`", "/s", transfers("transact", "uniform")),
  procedure: row("… by a PostgreSQL procedure", "/s", storedProcedure("uniform")),
  servedZipf: row("Served transfers, Zipf 1.5", "/s", transfers("handler", "zipf"), SERVES_BANK),
  transactZipf: row("… by the host's `transact`", "/s", transfers("transact", "zipf")),
  procedureZipf: row("… by a PostgreSQL procedure", "/s", storedProcedure("zipf")),
  wide: row("Set 10,000 keys of one document, a write each", "ms", shapes.wideDocument),
  firstIndex: row("The first index on 200,000 items", "ms", collections.firstIndex),
  sqliteIndex: row("Floor: SQLite's own index on the same rows", "ms", collections.sqliteIndex),
  addPlain: row("New plain documents, 100 in flight", "/s", collections.adding("plain")),
  addItems: row("… as items", "/s", collections.adding("items")),
  addIndexed: row("… under two indexes", "/s", collections.adding("items", ["rank", "owner"])),
  bookings: row(
    "Served calls that query and then add, 20 in flight",
    "/s",
    untuned.bookings,
    untuned.SERVES_HALL,
  ),
  scrolling: row(
    "Scroll through 5,000 items with `more()`, 50 at a time",
    "ms",
    untuned.scrolling(5_000),
  ),
  overview: row("Open a query in each of 200 spaces", "ms", untuned.overview(200)),
  connections: row("Server memory for each of 5,000 connections †", "KB", own.connectionMemory),
  store10: row(
    "Server's peak memory, reading 10 times its 32 MiB cache †",
    "MB",
    own.storeMemory(10),
    SMALL,
  ),
  store40: row("The same, reading 40 times its cache †", "MB", own.storeMemory(40), SMALL),
  page: row("First load of a page that uses cells, gzipped", "KB", bundles.page),
  workerFirst: row("First load of the worker, gzipped", "KB", bundles.workerFirstLoad),
  worker: row("The worker's whole bundle, gzipped", "KB", bundles.wholeWorker),
  start: row("From `connect` to the first value, in Deno", "ms", bundles.startInDeno),
  startFloor: row("Floor: an empty Comlink worker in Deno", "ms", bundles.floorInDeno),
  startPage: row("From `connect` to the first value, in Chromium", "ms", bundles.startInChromium),
  startPageFloor: row("Floor: an empty Comlink worker in Chromium", "ms", bundles.floorInChromium),
  ...Object.fromEntries((["chain", "fan", "diamond"] as const).flatMap((shape) => [
    [shape, row(`Scheduler, a ${shape} of 1,000`, "µs", floors.graph(shape, "postern"))],
    [`${shape}Floor`, row("… on alien-signals alone", "µs", floors.graph(shape, "alien"))],
  ])),
  chained: row(
    "Floor: a Comlink call, a WebSocket echo and a SQLite commit in a row",
    "µs",
    floors.chained,
  ),
};
