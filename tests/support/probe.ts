import * as z from "zod";
import type { Level, RuntimeClient } from "../../mod.ts";
import { computed, follow, handler, isLink, type Link, pattern } from "../../runner/builder/mod.ts";
import type { Cell } from "../../runner/builder/types.ts";
import { World } from "./world.ts";

const State = z.object({
  n: z.number().default(0),
  log: z.array(z.string()).default([]),
  rows: z.array(z.object({ text: z.string() })).default([]),
  other: z.optional(z.custom<Link<{ n: number; other?: unknown }>>(isLink)),
});
const Own = z.object({ note: z.string().default("") });

export interface Cells {
  state: Cell<z.output<typeof State>>;
  user: Cell<z.output<typeof Own>>;
  session: Cell<z.output<typeof Own>>;
}

// deno-lint-ignore no-explicit-any
type Code = (cells: Cells, event?: any) => unknown;

/** A pattern with one computation and one handler, whose code a test supplies. */
export function probePattern(code: { compute?: Code; handle?: Code }) {
  const schemas = { state: State, start: State, user: Own, session: Own };
  return pattern({ name: "probe", ...schemas }, (state, own) => ({
    value: computed(() => code.compute?.({ state, ...own })),
    run: handler((event: unknown) => code.handle?.({ state, ...own }, event)),
    state,
  }));
}

/** Alice's space has a probe at its root, and so has a second space, which Bob is not in. */
export async function probed(
  code: Parameters<typeof probePattern>[0] & { served?: boolean },
  level: Level | "none" = "WRITE",
  ...others: World["patterns"]
) {
  const world = new World();
  const Probe = probePattern(code);
  world.patterns = [Probe, ...others];
  if (code.served) world.serve(world.patterns);
  const [alice, bob] = [await world.join("alice"), await world.join("bob")];
  const space = await alice.client.createSpace({
    grants: level === "none" ? {} : { [bob.did]: level },
  });
  const far = await alice.client.createPiece(await alice.client.createSpace(), Probe, {
    id: "root",
    state: { n: 7 },
  });
  await alice.client.createPiece(space, Probe, { id: "root", state: { other: far.link } });
  const rootOf = ({ client }: { client: RuntimeClient }) => client.piece<typeof Probe>(space);
  return Object.assign(world, {
    alice,
    bob,
    space,
    far,
    Probe,
    hers: rootOf(alice),
    his: rootOf(bob),
  });
}

/** The probe that `other` links to, wherever it is. */
export function otherOf(state: Cells["state"]): Cells["state"] {
  return follow(state.key("other"), () => true) as never;
}
