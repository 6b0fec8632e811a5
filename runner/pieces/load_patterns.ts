import { messageOf, ValidationError } from "../../protocol/errors/errors.ts";
import type { PatternType } from "../../protocol/pieces/pieces.ts";
import { definitions } from "./definition.ts";

const invalid = (url: string, problem: string) =>
  new ValidationError(`Can't load patterns from ${url}: ${problem}`, { code: "pattern" });

/** Runs the module at an absolute URL, and returns the patterns that it exports. There must be some. */
export async function loadPatterns(url: string): Promise<PatternType[]> {
  const module: object = await import(url).catch((error) => {
    throw invalid(url, messageOf(error));
  });
  const patterns = patternsAmong(module, url);
  if (patterns.length > 0) return patterns;
  throw invalid(url, "it exports nothing that pattern() made");
}

/** The patterns that the module from `url` exports, alone or in arrays. */
export function patternsAmong(module: object, url: string): PatternType[] {
  const exported = Object.values(module).flat();
  const patterns = new Set<PatternType>(exported.filter((value) => definitions.has(value)));
  if (patterns.size === 0 && exported.some((value) => typeof value?.inSpace === "function")) {
    throw invalid(url, "it imports another copy of Postern than the one that is running");
  }
  return [...patterns];
}
