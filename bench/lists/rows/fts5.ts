import { medians } from "../../organisations/report.ts";
import { openFts5, SEARCHES } from "../fts5.ts";

export default async function (): Promise<void> {
  using fts5 = await openFts5();
  for (const [kind, text] of Object.entries(SEARCHES)) {
    await medians(15, {
      [`FTS5, ${kind}, the latest 50`]: fts5.trial(text, "updated"),
      [`FTS5, ${kind}, 50 in its own order`]: fts5.trial(text, "rowid"),
    });
  }
}
