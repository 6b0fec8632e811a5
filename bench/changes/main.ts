// `deno task bench:changes [sqlite|postgres] [catch-up|writers|latency…]` measures the change feed.
import { catchUp } from "./catch_up.ts";
import { latency, writers } from "./live.ts";
import { type Site, startSite } from "./site.ts";

const PARTS: Record<string, (site: Site) => Promise<void>> = {
  "catch-up": catchUp,
  writers,
  latency,
};

const [kind = "sqlite", ...chosen] = Deno.args;
if (!["sqlite", "postgres"].includes(kind) || chosen.some((name) => !(name in PARTS))) {
  throw new Error(`Name sqlite or postgres, and then any of ${Object.keys(PARTS).join(", ")}`);
}
for (const name of chosen.length > 0 ? chosen : Object.keys(PARTS)) {
  await using site = await startSite(kind);
  await PARTS[name](site);
}
