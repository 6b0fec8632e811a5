// A page that only starts an empty Comlink worker and calls it.
import { wrap } from "comlink";

performance.mark("start");
await wrap<() => void>(new Worker("/worker/floor_worker.js", { type: "module" }))();
performance.measure("first value", "start");
