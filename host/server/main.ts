// `deno task serve`
import { parseArgs } from "node:util";
import { messageOf } from "../../protocol/errors.ts";
import type { Mode } from "../../storage/server/settings.ts";
import { serve } from "./serve.ts";

const USAGE = `Usage: deno task serve [options]

  --hostname HOST      default 127.0.0.1
  --port PORT          default 8787; 0 picks a free one
  --store PATH         default postern.db; :memory: keeps nothing
  --mode MODE          enforce (default), observe or off
  --creator DID        who may create spaces, or "anyone"; repeatable
  --origin ORIGIN      whose pages may connect, or "any"; repeatable
  --service-did DID    an OWNER of every space; repeatable`;

try {
  const { values } = parseArgs({
    args: Deno.args,
    options: {
      help: { type: "boolean", short: "h" },
      hostname: { type: "string" },
      port: { type: "string" },
      store: { type: "string" },
      mode: { type: "string" },
      creator: { type: "string", multiple: true },
      origin: { type: "string", multiple: true },
      "service-did": { type: "string", multiple: true },
    },
  });
  if (values.help) {
    console.log(USAGE);
    Deno.exit();
  }
  const server = await serve({
    hostname: values.hostname,
    port: values.port === undefined ? undefined : Number(values.port),
    store: values.store,
    mode: values.mode?.trim().toLowerCase() as Mode | undefined,
    creators: values.creator?.includes("anyone") ? "anyone" : values.creator,
    origins: values.origin?.includes("any") ? "any" : values.origin,
    serviceDids: values["service-did"],
  });
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    Deno.addSignalListener(signal, () => server.close().then(() => Deno.exit()));
  }
  console.log(`Postern is listening on ${server.url}`);
} catch (error) {
  console.error(messageOf(error));
  Deno.exit(1);
}
