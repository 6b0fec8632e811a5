import type { DID } from "../../../mod.ts";
import { didOf } from "../../support/keys.ts";
import { pick } from "../../support/mutate.ts";
import type { Person } from "../../support/world.ts";
import { send } from "../events.ts";
import { type Ledger, NEWEST, type Note } from "../ledger.ts";
import { type Change, type Entry, numberOf } from "../model.ts";
import { editNote } from "../notes.ts";
import { act, type Stage } from "../workload.ts";

export const logOf = ({ client }: Person, space: DID) => client.cell<Entry[]>(space, "log");

export const notesOf = ({ client }: Person, space: DID) =>
  client.collection<Note>(space, "notes").query(NEWEST);

/** Has someone make one write. Returns what it was. */
export function write(stage: Stage, person: Person, space: DID): string {
  const { random, hasLedgers } = stage;
  const byHandler = hasLedgers && random() < 0.5;
  const kind = pick(random, ["push", "push", "push", "count", "count", "misfit", "note"] as const);
  const access = [didOf("carol"), pick(random, [null, "READ"] as const)] as const;
  if (kind === "note") return changeNote(stage, person, { space, byHandler });
  if (byHandler) return send(stage, { person, home: space, kind, away: random() < 0.1 });
  const rare = random() < 0.15 && pick(random, ["update", "update", "access"]);
  return act(stage, { person, space, kind: rare || kind, access: [...access] });
}

function changeNote(
  { random, checker }: Stage,
  person: Person,
  { space, byHandler }: { space: DID; byHandler: boolean },
): string {
  const { state } = notesOf(person, space);
  const rows = state.status === "ready" ? state.value.items.map(({ id }) => id) : [];
  const kind = rows.length === 0 ? "add" : pick(random, ["add", "edit", "edit", "remove"] as const);
  const token = checker.newToken(space);
  const id = kind === "add" ? `n${numberOf(token)}` : pick(random, rows);
  const change: Change = [kind, id];
  const { client, did: by } = person;
  const done = byHandler
    ? client.piece<typeof Ledger>(space).handlers.note({ token, change })
    : client.transact(space, (tx) => editNote(tx, { token, by, change }));
  const what = `${kind} of a note${byHandler ? ", by event" : ""} (${token})`;
  checker.call(what, done, { space, token, person, ...byHandler && { home: space } });
  return what;
}

/** Has the owner revoke Bob, make him a reader, or let him write again. */
export function changeAccess(stage: Stage, owner: Person, space: DID): string {
  const bob = didOf("bob");
  const level = stage.checker.model(space).levelOf(bob) === "WRITE"
    ? pick(stage.random, [null, null, null, "READ"] as const)
    : "WRITE";
  const deed = act(stage, { person: owner, space, kind: "access", access: [bob, level] });
  return `${deed}: ${level ?? "revoke"}`;
}
