import { exposeRuntime } from "@postern/runtime/worker";
import { Counter } from "./counter.ts";

exposeRuntime({ patterns: [Counter] });
