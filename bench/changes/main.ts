// `deno task bench:changes [sqlite|postgres] [catch-up|writers|latency…]` measures the change feed.
// `deno task bench:changes sqlite|postgres against CHECKOUT` compares writers with those of another checkout.
import { catchUp } from "./catch_up.ts";
import { latency, writers } from "./live.ts";
import { logCost } from "./log_cost.ts";
import { type Site, startSite } from "./site.ts";

const PARTS: Record<string, (site: Site) => Promise<void>> = {
  "catch-up": catchUp,
  writers,
  latency,
};

const [kind = "sqlite", ...chosen] = Deno.args;
const compares = chosen[0] === "against" && chosen.length === 2;
if (
  !["sqlite", "postgres"].includes(kind) || !compares && chosen.some((name) => !(name in PARTS))
) {
  const parts = Object.keys(PARTS).join(", ");
  throw new Error(`Name sqlite or postgres, and then any of ${parts}, or against and a folder`);
}
if (compares) await logCost(kind, chosen[1]);
else {
  for (const name of chosen.length > 0 ? chosen : Object.keys(PARTS)) {
    await using site = await startSite(kind);
    await PARTS[name](site);
  }
}
