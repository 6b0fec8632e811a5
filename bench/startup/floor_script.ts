// Prints the milliseconds from starting an empty Comlink worker to its first reply.
import { wrap } from "comlink";

const start = performance.now();
const worker = new Worker(import.meta.resolve("./floor_worker.ts"), { type: "module" });
await wrap<() => void>(worker)();
console.log(performance.now() - start);
worker.terminate();
