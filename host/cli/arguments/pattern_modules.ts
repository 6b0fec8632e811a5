import type { Option } from "commander";
import type { PatternType } from "../../../protocol/pieces/pieces.ts";
import { loadPatterns } from "../../../runner/pieces/load_patterns.ts";
import { moduleUrl } from "../../server/module_url.ts";
import { setting } from "./options.ts";

export function patternsOption(): Option {
  return setting("-p, --patterns <module>", "a module whose exports are patterns; it is run");
}

/** The patterns that `--patterns` names. */
export function patternsIn(module: string): Promise<PatternType[]> {
  return loadPatterns(moduleUrl(module));
}
