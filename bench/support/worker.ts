import { exposeRuntime } from "../../worker/mod.ts";
import { patterns } from "./patterns.ts";

exposeRuntime({ patterns });
