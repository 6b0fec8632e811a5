/** The median of a row, for Postern or for a peer. `NaN` if it was not run. */
export type Median = (row: string, system?: string) => number;

export interface Target {
  readonly title: string;
  readonly bound: "at least" | "at most";
  readonly limit: number;
  readonly unit: string;
  measure(median: Median, lead: (row: string) => number): number;
}

const atLeast = (title: string, limit: number, measure: Target["measure"]): Target => ({
  title,
  bound: "at least",
  limit,
  unit: "×",
  measure,
});
const atMost = (title: string, limit: number, measure: Target["measure"], unit = "×"): Target => ({
  title,
  bound: "at most",
  limit,
  unit,
  measure,
});
const lead = (row: string): Target["measure"] => (_median, lead) => lead(row);
const over = (a: string, b: string): Target["measure"] => (median) => median(a) / median(b);
const value = (...rows: string[]): Target["measure"] => (median) =>
  Math.max(...rows.map((row) => median(row)));

export const TARGETS: readonly Target[] = [
  atLeast("Reconnect, against the best peer", 5, lead("reconnect")),
  atMost("Reconnect of 10,000 spaces, against 1,000", 12, over("reconnect10k", "reconnect")),
  atLeast("Reconnect with changes, against the best peer", 2, lead("changed")),
  atLeast("The same in a new process, against the best peer", 2, lead("changedFirst")),
  atMost("Reconnect to a reopened store, against warm", 3, over("restart", "warm")),
  atMost("Reconnect to a new process, against warm", 3, over("respawn", "warm")),
  atLeast("500 clients dropped, against the best peer", 1.2, lead("storm")),
  atMost("A burst of retries, against one retry", 2, over("retryBurst", "retryOne")),
  atLeast("Unshared retries in a row, against the burst", 50, over("retryUnshared", "retryBurst")),
  atMost(
    "Retrying 1,000 spaces, against their reconnect",
    2,
    over("retryMany", "reconnectRefused"),
  ),
  atLeast(
    "Durable writes in flight, against ShareDB in memory",
    3,
    (m) => m("pipelined") / m("pipelined", "sharedb"),
  ),
  atLeast("The same in 100 spaces", 3, (m) => m("spread") / m("spread", "sharedb")),
  atMost(
    "One durable write, against the three floors in a row",
    1.2,
    (m) => 1e6 / m("serial") / m("chained"),
  ),
  atLeast("Fan-out in lockstep, against the best peer", 1.3, lead("lockstep")),
  atLeast("Fan-out of 100 documents, against the best peer", 2, lead("fanOut")),
  atLeast("Served transfers, against PostgreSQL", 2, over("served", "procedure")),
  atLeast("The same with Zipf 1.5", 10, over("servedZipf", "procedureZipf")),
  atLeast("Transfers by `transact`, against PostgreSQL", 1, over("transact", "procedure")),
  atLeast("The same with Zipf 1.5", 2, over("transactZipf", "procedureZipf")),
  atLeast("Revoke, against cojson", 2, lead("revoke")),
  atLeast("Regrant, against cojson", 2, lead("regrant")),
  atLeast("Revoke through a group, against cojson", 2, lead("groupRevoke")),
  atLeast("Loading 10,000 documents, against ShareDB", 2, lead("bigLoad")),
  atLeast("Edits of 20 editors, against Hocuspocus", 2, lead("typing")),
  atLeast("A text's cold load, against Hocuspocus", 1, lead("textLoad")),
  atLeast("Presence among 200 peers, against Hocuspocus", 2, lead("presence")),
  atMost("The first index, against SQLite's own", 4, over("firstIndex", "sqliteIndex")),
  atLeast("Items under two indexes, against plain documents", 0.7, over("addIndexed", "addPlain")),
  atMost("Host time to purge 10,000 documents", 16, value("purge"), " ms"),
  atMost(
    "Traffic for one change to a large document",
    1_000,
    value("fieldWire", "fieldWorker", "pushWire", "pushWorker"),
    " B",
  ),
  ...["chain", "fan", "diamond"].map((shape) =>
    atMost(`Scheduler on a ${shape}, against alien-signals`, 2, over(shape, `${shape}Floor`))
  ),
  atMost("Memory for each connection", 50, value("connections"), " KB"),
  atMost("Peak memory for four times the store", 1.25, over("store40", "store10")),
  atMost("First load of a page that uses cells", 15, value("page"), " KB"),
  atMost("The worker's whole bundle", 45, value("worker"), " KB"),
  atMost("First value in Deno, against an empty worker", 1.5, over("start", "startFloor")),
  atMost(
    "First value in Chromium, against an empty worker",
    1.5,
    over("startPage", "startPageFloor"),
  ),
];
