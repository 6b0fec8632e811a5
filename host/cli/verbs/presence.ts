import type { Command } from "commander";
import type { Peer } from "../../../protocol/presence/peers.ts";
import type { PiecesController } from "../../controller/controller.ts";
import { wholeNumber } from "../arguments/options.ts";
import { type ClientFlags, spaceVerb, withSpace } from "../connection/session.ts";
import { watchStates } from "../connection/watch_states.ts";
import { badInput } from "../terminal/exit.ts";
import { jsonText, print, printResult } from "../terminal/output.ts";

interface Flags extends ClientFlags {
  readonly watch?: boolean;
  readonly count?: number;
}

export function addPresenceVerb(program: Command): void {
  spaceVerb(program, "presence [room]", {
    summary: "print who is present in a space, or in one of its rooms",
    examples: ["presence", "presence lobby --watch --json"],
  })
    .option("--watch", "print the peers again whenever they change")
    .option("--count <n>", "with --watch, stop after this many", wholeNumber)
    .action(presence);
}

async function presence(room: string | undefined, flags: Flags): Promise<void> {
  if (flags.count !== undefined && !flags.watch) throw badInput("--count goes with --watch");
  const name = room?.trim();
  const show = (all: readonly Peer[]) => {
    const peers = all.map(({ principal, session, value }) => ({ principal, session, value }));
    const lines = peers.map((peer) =>
      `${peer.principal}  ${peer.session}  ${jsonText(peer.value)}`
    );
    printResult({ peers }, lines, flags);
    if (flags.watch && !flags.json) print("");
  };
  if (flags.watch) {
    return await watchStates<readonly Peer[], PiecesController>(flags, {
      open: withSpace,
      watch: (space, listener, signal) => space.watchPeers(listener, { name, signal }),
      show,
    });
  }
  show(await withSpace({ ...flags, intent: "read" }, (space) => space.peers({ name })));
}
