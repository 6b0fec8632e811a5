import { messageOf, ValidationError } from "../../protocol/errors/errors.ts";
import type { PatternType } from "../../protocol/pieces/pieces.ts";
import { definitions } from "./definition.ts";

/** Runs the module at an absolute URL, and returns the patterns that it exports, alone or in arrays. */
export async function loadPatterns(url: string): Promise<PatternType[]> {
  const invalid = (problem: string) =>
    new ValidationError(`Can't load patterns from ${url}: ${problem}`, { code: "pattern" });
  const module: object = await import(url).catch((error) => {
    throw invalid(messageOf(error));
  });
  const exported = Object.values(module).flat();
  const patterns = new Set<PatternType>(exported.filter((value) => definitions.has(value)));
  if (patterns.size > 0) return [...patterns];
  throw invalid(
    exported.some((value) => typeof value?.inSpace === "function")
      ? "it imports another copy of Postern than the one that is running"
      : "it exports nothing that pattern() made",
  );
}
