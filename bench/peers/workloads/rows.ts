import {
  access,
  fanOut,
  reconnect,
  reconnectChanged,
  storm,
  type Workload,
  writes,
} from "./shared.ts";

export interface Row {
  readonly title: string;
  readonly unit: string;
  readonly run: Workload;
  readonly peers?: readonly string[];
}

const SYNC_PEERS = ["sharedb", "hocuspocus"];

export const ROWS: Record<string, Row> = {
  reconnect: { title: "", unit: "ms", run: reconnect(1_000), peers: SYNC_PEERS },
  changed: { title: "", unit: "ms", run: reconnectChanged, peers: SYNC_PEERS },
  storm: { title: "", unit: "ms", run: storm, peers: SYNC_PEERS },
  pipelined: { title: "", unit: "/s", run: writes(100, "createTogether"), peers: SYNC_PEERS },
  serial: { title: "", unit: "/s", run: writes(1, "create"), peers: SYNC_PEERS },
  lockstep: { title: "", unit: "/s", run: fanOut(1), peers: SYNC_PEERS },
  fanOut: { title: "", unit: "/s", run: fanOut(100), peers: SYNC_PEERS },
  revoke: { title: "", unit: "ms", run: access("revoke"), peers: ["cojson"] },
  regrant: { title: "", unit: "ms", run: access("regrant"), peers: ["cojson"] },
};
