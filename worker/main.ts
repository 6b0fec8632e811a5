// The worker that `RuntimeClient.connect` starts when it is not given one. It has no patterns, and
// so does without the renderer.
import { serveInWorker } from "./serve_in_worker.ts";

serveInWorker();
