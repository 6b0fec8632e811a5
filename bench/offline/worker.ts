import { exposeRuntime } from "../../worker.ts";

exposeRuntime();
