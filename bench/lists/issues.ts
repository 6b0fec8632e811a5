// The items of a tracker. Each is a function of its number, so every run has the same.
import { seededRandom } from "../../tests/support/manual_clock.ts";
import { sentence, VOCABULARY, zipf } from "./text.ts";

export type Issue = {
  /** 4 to 9 words. */
  title: string;
  /** 1 to 3 sentences of 6 to 18 words. */
  body: string;
  status: string;
  /** Up to 3. */
  labels: string[];
  assignee: string;
  author: { name: string; team: number };
  due: number;
  updated: number;
};

/** Each list goes from the commonest to the rarest. */
export const STATUSES: readonly string[] = ["done", "open", "started", "blocked"];
export const LABELS: readonly string[] = ["bug", "feature", "docs", ...VOCABULARY.slice(500, 557)];
export const PEOPLE: readonly string[] = Array.from({ length: 200 }, (_, i) => `person${i}`);

/** Every `due` and `updated` is below this. */
export const LATEST = 1_800_000_000;

const [status, label, person] = [STATUSES, LABELS, PEOPLE].map((list) => zipf(list));

export const idOf = (n: number): string => `issue${`${n}`.padStart(7, "0")}`;

/** One issue in 30 is in Chinese. Times are scattered, so the order of ids says nothing of them. */
export function issue(n: number): Issue {
  const random = seededRandom(n);
  const between = (low: number, high: number) => low + Math.floor(random() * (high - low + 1));
  const isUnspaced = random() < 1 / 30;
  const words = (low: number, high: number) => sentence(random, between(low, high), isUnspaced);
  const stop = isUnspaced ? "。" : ". ";
  return {
    title: words(4, 9),
    body: Array.from({ length: between(1, 3) }, () => words(6, 18) + stop).join("").trim(),
    status: status(random),
    labels: [...new Set(Array.from({ length: between(0, 3) }, () => label(random)))],
    assignee: person(random),
    author: { name: person(random), team: between(0, 19) },
    due: LATEST - between(1, 1e8),
    updated: LATEST - between(1, 1e8),
  };
}
