// Where `query` and `count` find their items: in one space, or with `--under` in a subtree.
import { type Command, Option } from "commander";
import type { CountQuery } from "../../../protocol/count/types.ts";
import type { PiecesController } from "../../controller/controller.ts";
import { openLocalClient } from "../../controller/local_client.ts";
import type { CollectionPlace } from "../../controller/options.ts";
import { watchValues } from "../../controller/values.ts";
import { badInput } from "../terminal/exit.ts";
import type { Intent } from "./connection_monitor.ts";
import { type ClientFlags, spaceOf, untilDone, withServer, withSpace } from "./session.ts";

export interface ItemFlags extends ClientFlags {
  readonly under?: string;
}

export type Items = Pick<PiecesController, "query" | "watchQuery" | "count" | "watchCount">;

export function withUnder(verb: Command): Command {
  const help = "in place of --space: that space and all below it that you can read";
  return verb.addOption(new Option("--under <did>", help)).hook("preAction", (command) => {
    // POSTERN_SPACE may be set for other verbs, so only the option conflicts.
    if (command.opts().under !== undefined && command.getOptionValueSource("space") === "cli") {
      throw badInput("Give --space or --under, and not both");
    }
  });
}

/** Connects, runs `job` on the items that the flags name, and disconnects. */
export function withItems<T>(
  flags: ItemFlags & { intent: Intent },
  job: (items: Items) => Promise<T>,
): Promise<T> {
  if (flags.under === undefined) return withSpace(flags, job);
  return withServer(flags, async (connection) => {
    const under = spaceOf({ space: flags.under }, connection);
    const { client } = untilDone(await openLocalClient(connection), connection);
    const of = (name: string, { scope }: CollectionPlace = {}) =>
      client.collection({ under }, name, { scope });
    // A page is pending while a space that has joined it is loading, and lacks that space's items.
    const watching = ({ signal }: CollectionPlace = {}) => ({ signal, skipPending: true });
    const items: Items = {
      query: (name, query, place) => of(name, place).query(query).get({ fresh: true }),
      count: (name: string, query?: CountQuery, place?: CollectionPlace) =>
        of(name, place).count(query).get({ fresh: true }) as Promise<never>,
      watchQuery: (name, query, listener, place) =>
        watchValues(of(name, place).query(query), listener, watching(place)),
      watchCount: (name, query, listener, place) =>
        watchValues(of(name, place).count(query), listener, watching(place)),
    };
    return await job(items);
  });
}
