// The worker that `RuntimeClient.connect` starts when it is not given one.
import { exposeRuntime } from "./expose_runtime.ts";

exposeRuntime();
